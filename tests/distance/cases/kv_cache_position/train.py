"""Greedy decoding with a small decoder, with or without a key-value cache."""
import os

import torch
import torch.nn.functional as F
from torch import nn

USE_CACHE = os.environ["CACHE"] == "1"


class Block(nn.Module):
    def __init__(self, dim=48):
        super().__init__()
        self.ln1, self.qkv, self.proj = nn.LayerNorm(dim), nn.Linear(dim, 3 * dim), nn.Linear(dim, dim)
        self.mlp = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, 4 * dim), nn.GELU(), nn.Linear(4 * dim, dim))

    def forward(self, x, past):
        q, k, v = self.qkv(self.ln1(x)).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        if past is not None:
            k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=past is None)
        x = x + self.proj(y.transpose(1, 2).flatten(2))
        return x + self.mlp(x), (k, v)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.tok, self.pos = nn.Embedding(100, 48), nn.Embedding(32, 48)
        self.blocks = nn.ModuleList(Block() for _ in range(2))
        self.ln, self.head = nn.LayerNorm(48), nn.Linear(48, 100)
        nn.init.normal_(self.pos.weight, std=0.1)

    def forward(self, ids, cache=None):
        start = 0 if cache is None else cache[0][0].size(2) - 1
        positions = torch.arange(start, start + ids.size(1))
        x = self.tok(ids) + self.pos(positions)
        new_cache = []
        for i, block in enumerate(self.blocks):
            x, kv = block(x, cache[i] if cache else None)
            new_cache.append(kv)
        return self.head(self.ln(x[:, -1])), new_cache


torch.manual_seed(9)
model = Decoder().eval()
ids = torch.randint(100, (2, 7))
cache, logprobs = None, []
with torch.no_grad():
    for _ in range(8):
        logits, kv = model(ids[:, -1:] if cache else ids, cache)
        cache = kv if USE_CACHE else None
        logprob, token = logits.log_softmax(-1).max(-1)
        logprobs.append(logprob)
        ids = torch.cat([ids, token[:, None]], 1)
for row, total in zip(ids.tolist(), sum(logprobs).tolist()):
    print(row, f"log-probability {total:.4f}")
