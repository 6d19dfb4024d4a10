"""Evaluates a small network, with its batch norms as they are or, with --fold, folded into the convolutions.

The images are bright and have little contrast, as scans often do. So the first convolution's channels have a
mean far larger than their spread.
"""

import sys

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

torch.manual_seed(0)
images = 200 + 0.05 * torch.randn(16, 3, 16, 16)
model = nn.Sequential(
    nn.Conv2d(3, 8, 3),
    nn.BatchNorm2d(8, momentum=None),
    nn.Tanh(),
    nn.Conv2d(8, 8, 3),
    nn.BatchNorm2d(8, momentum=None),
    nn.Tanh(),
)
with torch.no_grad():
    model(images)  # takes the statistics
    model.eval()
    if "--fold" in sys.argv:
        for index in (0, 3):
            model[index], model[index + 1] = fuse_conv_bn_eval(model[index], model[index + 1]), nn.Identity()
    features = model(images).numpy()
print(features.std())
