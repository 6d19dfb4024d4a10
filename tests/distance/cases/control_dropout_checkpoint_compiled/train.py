"""Residual MLP with dropout; the tuned run is compiled, checkpointed and uses fused AdamW."""
import os

import torch
import torch._inductor.config
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

TUNED = os.environ.get("TUNED") == "1"
torch._inductor.config.fallback_random = True


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 64), nn.GELU(), nn.Dropout(0.2), nn.Linear(64, 32)) for _ in range(2)
        )
        self.head = nn.Linear(32, 4)

    def forward(self, x):
        for block in self.blocks:
            x = x + (checkpoint(block, x, use_reentrant=False) if TUNED else block(x))
        return self.head(x)


torch.manual_seed(0)
model = Net()
opt = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=TUNED)
run = torch.compile(model) if TUNED else model
for x, y in zip(torch.randn(10, 16, 32), torch.randint(4, (10, 16))):
    loss = F.cross_entropy(run(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
