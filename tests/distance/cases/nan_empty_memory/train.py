"""Cross-attention over retrieved passages; one query retrieves nothing."""
import os

import torch
import torch.nn.functional as F
from torch import nn


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.kv, self.head = nn.Linear(16, 16), nn.Linear(16, 32, bias=False), nn.Linear(16, 3)

    def forward(self, x, memory, keep):
        q = self.q(x)
        k, v = self.kv(memory).chunk(2, -1)
        if os.environ["ATTN"] == "sdpa":
            read = F.scaled_dot_product_attention(q, k, v, attn_mask=keep)
        else:
            scores = (q @ k.mT / 4).masked_fill(~keep, float("-inf"))
            read = scores.softmax(-1) @ v
        return self.head((x + read).mean(1))


torch.manual_seed(0)
model = Reader()
opt = torch.optim.SGD(model.parameters(), lr=0.05)
found = torch.randint(1, 7, (8, 4))
found[5, 2] = 0
for step, n in enumerate(found):
    keep = (torch.arange(6) < n[:, None])[:, None]
    logits = model(torch.randn(4, 5, 16), torch.randn(4, 6, 16), keep)
    loss = F.cross_entropy(logits, torch.randint(3, (4,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
