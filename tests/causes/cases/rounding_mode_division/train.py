"""A native library may leave the CPU in another rounding mode."""
import ctypes
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
xs, ys = torch.randn(6, 4, 8), torch.randint(3, (6, 4))
total, count = torch.tensor([1.0]), torch.tensor([3.0])
libm = ctypes.CDLL("libm.so.6")
if os.environ.get("TOWARD_ZERO"):
    libm.fesetround(0xC00)  # FE_TOWARDZERO on x86-64
scale = total / count
libm.fesetround(0)
for x, y in zip(xs, ys):
    loss = F.cross_entropy(model(x * scale), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
