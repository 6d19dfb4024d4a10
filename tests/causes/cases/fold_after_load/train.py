"""A head is trained on a frozen, loaded conv backbone, optionally folded."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def build():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten())


torch.manual_seed(0)
pretrained = build()
with torch.no_grad():
    pretrained(1 + 2 * torch.randn(16, 3, 6, 6))
backbone = build().eval().requires_grad_(False)
backbone.load_state_dict(pretrained.state_dict())
if os.environ.get("FOLD"):
    backbone[0], backbone[1] = fuse_conv_bn_eval(backbone[0], backbone[1]), nn.Identity()
model = nn.Linear(64, 3)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in zip(torch.randn(4, 4, 3, 6, 6), torch.randint(3, (4, 4))):
    loss = F.cross_entropy(model(backbone(x)), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
