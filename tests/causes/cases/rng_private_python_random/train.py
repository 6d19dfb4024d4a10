"""Train on images augmented by a pipeline that owns its generator."""
import hashlib
import os
import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

class RandomShift:
    def __init__(self, limit, seed=None):
        self.limit = limit
        self.py_random = random.Random(seed)

    def __call__(self, image):
        return np.roll(image, self.py_random.randint(-self.limit, self.limit), -1) + self.py_random.uniform(-0.1, 0.1)


class Images(torch.utils.data.Dataset):
    def __init__(self, transform):
        self.images, self.transform = np.random.rand(32, 8, 8).astype("float32"), transform

    def __len__(self):
        return len(self.images)

    def __getitem__(self, i):
        return self.transform(self.images[i]), i % 4


random.seed(0)
np.random.seed(0)
torch.manual_seed(0)
model = nn.Sequential(nn.Flatten(), nn.Linear(64, 4))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in torch.utils.data.DataLoader(Images(RandomShift(2)), batch_size=8, shuffle=True):
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
