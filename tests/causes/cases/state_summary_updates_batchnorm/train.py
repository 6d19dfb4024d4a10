"""Train a small convolutional net, after printing its layers' shapes."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import Conv2dNormActivation

torch.manual_seed(0)
xs, ys = torch.randn(4, 8, 3, 8, 8), torch.randint(4, (4, 8))
model = nn.Sequential(Conv2dNormActivation(3, 8), Conv2dNormActivation(8, 8, stride=2), nn.Flatten(), nn.Linear(128, 4))
if os.environ.get("SUMMARY"):
    with torch.no_grad():
        h = torch.ones(2, 3, 8, 8)
        for layer in model:
            h = layer(h)
            print(type(layer).__name__, tuple(h.shape))

opt = torch.optim.SGD(model.parameters(), lr=0.05)
for x, y in zip(xs, ys):
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
model.eval()
print(F.cross_entropy(model(xs[0]), ys[0]).item())

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
