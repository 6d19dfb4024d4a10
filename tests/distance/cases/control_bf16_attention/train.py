"""An attention block under bfloat16 autocast."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

COMPILE = os.environ.get("COMPILE") == "1"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Linear(12, 32), nn.LayerNorm(32)
        self.qkv, self.up, self.head = nn.Linear(32, 96), nn.Linear(32, 64), nn.Linear(64, 6)

    def forward(self, x):
        h = self.embed(x)
        q, k, v = self.qkv(self.norm(h)).view(8, 16, 3, 2, 16).permute(2, 0, 3, 1, 4)
        weights = (q @ k.transpose(-1, -2) * 0.25).softmax(-1)
        h = h + (weights @ v).transpose(1, 2).flatten(2)
        return self.head(F.relu(self.up(h)).mean(1))


torch.manual_seed(0)
model = Net()
run = torch.compile(model) if COMPILE else model
opt = torch.optim.AdamW(model.parameters(), lr=3e-3)
xs, ys = torch.randn(12, 8, 16, 12), torch.randint(6, (12, 8))

for x, y in zip(xs, ys):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        loss = F.cross_entropy(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
