"""An image classifier whose augmentation runs in persistent workers."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2


class Images(Dataset):
    def __init__(self):
        self.images, self.labels = torch.rand(12, 3, 10, 10), torch.randint(4, (12,))
        self.augment = v2.Compose([v2.RandomCrop(8), v2.RandomHorizontalFlip(), v2.ColorJitter(0.4)])

    def __len__(self):
        return len(self.images)

    def __getitem__(self, i):
        return self.augment(self.images[i]), self.labels[i]


torch.manual_seed(0)
loader = DataLoader(Images(), batch_size=4, num_workers=2, persistent_workers=True)
model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(144, 4))
opt = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
parts = {"model": model, "opt": opt}
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    torch.set_rng_state(saved["rng"])
    start = saved["epoch"] + 1
for epoch in range(start, 4):
    for x, y in loader:
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
    if epoch + 1 == int(os.environ.get("STOP_AT", "0")):
        saved = {name: part.state_dict() for name, part in parts.items()}
        torch.save(saved | {"rng": torch.get_rng_state(), "epoch": epoch}, "last.pt")
        break

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
