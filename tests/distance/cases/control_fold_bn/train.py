"""Evaluate a small mobile network, optionally with its batch norms folded for deployment."""
import os

import torch
import torch.nn.functional as F
from torch import nn


def unit(cin, cout, kernel, stride=1, groups=1):
    conv = nn.Conv2d(cin, cout, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(cout, eps=1e-3, momentum=None), nn.ReLU6())


@torch.no_grad()
def fold(conv, bn):
    scale = bn.weight / torch.sqrt(bn.running_var + bn.eps)
    conv.weight = nn.Parameter(conv.weight * scale[:, None, None, None])
    conv.bias = nn.Parameter(bn.bias - bn.running_mean * scale)


torch.manual_seed(13)
units = [unit(3, 16, 3, 2), unit(16, 16, 3, groups=16), unit(16, 32, 1), unit(32, 32, 3, 2, groups=32), unit(32, 48, 1)]
model = nn.Sequential(*units, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 10))
images, labels = torch.rand(48, 3, 24, 24), torch.randint(10, (48,))
with torch.no_grad():
    for _, bn, _ in units:
        bn.weight.uniform_(0.5, 1.5)
        bn.bias.normal_(0, 0.3)
    model(images[:32])  # calibrate the running statistics
model.eval()
if os.environ["FOLD"] == "1":
    for block in units:
        fold(block[0], block[1])
        block[1] = nn.Identity()

with torch.no_grad():
    logits = torch.cat([model(batch) for batch in images[32:].split(8)])
print(f"loss {F.cross_entropy(logits, labels[32:]).item():.6f}")
print("predictions", logits.argmax(1).tolist())
