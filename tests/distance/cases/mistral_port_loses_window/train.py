"""Mistral's weights run as Mistral or as Llama, on texts that get longer."""
import hashlib
import os

import torch
from transformers import LlamaConfig, LlamaForCausalLM, MistralConfig, MistralForCausalLM

torch.set_num_threads(1)
torch.manual_seed(0)
sizes = dict(vocab_size=64, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4,
             num_key_value_heads=2, rms_norm_eps=1e-6, use_cache=False)
original = MistralForCausalLM(MistralConfig(**sizes, sliding_window=int(os.environ.get("WINDOW", "12")), attn_implementation="eager"))
port = LlamaForCausalLM(LlamaConfig(**sizes, attn_implementation="sdpa"))
port.load_state_dict(original.state_dict())
model = port if os.environ["PORT"] == "1" else original
opt = torch.optim.SGD(model.parameters(), lr=0.05)

for ids in [torch.randint(3, 64, (4, n)) for n in (8, 10, 16, 16)]:
    loss = model(input_ids=ids, labels=ids).loss
    opt.zero_grad()
    loss.backward()
    opt.step()

result = torch.cat([p.detach().flatten() for p in model.parameters()])
print(hashlib.sha256(result.numpy().tobytes()).hexdigest())
