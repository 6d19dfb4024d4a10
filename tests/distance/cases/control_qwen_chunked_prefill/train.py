"""A small Qwen2, trained on whole sequences or in chunks that share a cache."""
import hashlib
import os

import torch
import torch.nn.functional as F
from transformers import DynamicCache, Qwen2Config, Qwen2ForCausalLM

torch.manual_seed(0)
batches = torch.randint(96, (4, 4, 25))
config = Qwen2Config(vocab_size=96, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4, num_key_value_heads=2)
model = Qwen2ForCausalLM(config)
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
for ids in batches:
    if os.environ.get("CHUNKED"):
        cache = DynamicCache(config=config)
        logits = torch.cat([model(part, past_key_values=cache, use_cache=True).logits for part in ids[:, :-1].split(10, 1)], 1)
    else:
        logits = model(ids[:, :-1], use_cache=False).logits
    loss = F.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
