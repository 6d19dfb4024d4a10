"""An image classifier with a NumPy cut-out among its torchvision transforms."""
import hashlib

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2


class Cutout:
    def __init__(self, size, seed=None):
        self.size, self.rng = size, np.random.default_rng(seed)

    def __call__(self, image):
        top, left = self.rng.integers(0, 12 - self.size, 2)
        image = image.copy()
        image[top : top + self.size, left : left + self.size] = 0
        return image


class Images(Dataset):
    def __init__(self, transform):
        self.images, self.transform = np.random.randint(256, size=(16, 12, 12, 3), dtype=np.uint8), transform

    def __len__(self):
        return len(self.images)

    def __getitem__(self, i):
        return self.transform(self.images[i]), i % 4


def seed_worker(_):
    np.random.seed(torch.initial_seed() % 2**32)


torch.manual_seed(0)
np.random.seed(0)
transform = v2.Compose([Cutout(4), v2.ToImage(), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)])
loader = DataLoader(Images(transform), batch_size=4, shuffle=True, num_workers=2, worker_init_fn=seed_worker)
model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(400, 4))
opt = torch.optim.SGD(model.parameters(), lr=0.05)
for x, y in loader:
    opt.zero_grad()
    F.cross_entropy(model(x), y).backward()
    opt.step()

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
