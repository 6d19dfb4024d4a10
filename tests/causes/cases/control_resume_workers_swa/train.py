"""An image classifier with workers, a timm schedule and an average, resumed in full."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from timm.scheduler import CosineLRScheduler
from torch.optim.swa_utils import AveragedModel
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
order = torch.Generator().manual_seed(1)
loader = DataLoader(Images(), batch_size=4, shuffle=True, num_workers=2, generator=order)
model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.2), nn.Linear(144, 4))
opt = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
schedule = CosineLRScheduler(opt, t_initial=4)
swa = AveragedModel(model)
parts = {"model": model, "opt": opt, "schedule": schedule, "swa": swa}
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    torch.set_rng_state(saved["rng"])
    order.set_state(saved["order"])
    start = saved["epoch"] + 1
for epoch in range(start, 4):
    for x, y in loader:
        opt.zero_grad()
        F.cross_entropy(model(x), y).backward()
        opt.step()
    swa.update_parameters(model)
    schedule.step(epoch + 1)
    if epoch + 1 == int(os.environ.get("STOP_AT", "0")):
        saved = {name: part.state_dict() for name, part in parts.items()}
        torch.save(saved | {"rng": torch.get_rng_state(), "order": order.get_state(), "epoch": epoch}, "last.pt")
        break

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in nn.ModuleList([model, swa]).state_dict().values())).hexdigest())
