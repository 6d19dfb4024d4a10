"""Greedy rollouts from a fixed prompt, each followed by a training step."""
import hashlib
import os

import torch
from transformers import OPTConfig, OPTForCausalLM

torch.set_num_threads(1)
torch.manual_seed(0)
model = OPTForCausalLM(OPTConfig(vocab_size=64, hidden_size=32, word_embed_proj_dim=32, ffn_dim=64, num_hidden_layers=2,
                                 num_attention_heads=4, max_position_embeddings=32, dropout=0.0, init_std=0.2))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
cached = os.environ["CACHE"] == "1"
prompt = torch.randint(3, 64, (4, 8))
cache = None

for step in range(3):
    ids, scores = prompt, []
    if os.environ.get("REFRESH") == "1":
        cache = None
    with torch.no_grad():
        for _ in range(4):
            seen = 0 if cache is None else cache.get_seq_length()
            out = model(input_ids=ids[:, seen:], past_key_values=cache, use_cache=cached)
            cache = out.past_key_values
            scores.append(out.logits[:, -1].log_softmax(-1))
            ids = torch.cat([ids, scores[-1].argmax(-1, keepdim=True)], 1)
        if cached:
            cache.crop(-4)  # Keep the prompt but for its last token.
    confidence = torch.stack(scores).amax(-1).exp().mean()
    loss = confidence * model(input_ids=ids, labels=ids, use_cache=False).loss
    opt.zero_grad()
    loss.backward()
    opt.step()

result = torch.cat([p.detach().float().flatten() for p in model.parameters()])
print(hashlib.sha256(result.numpy().tobytes()).hexdigest())
