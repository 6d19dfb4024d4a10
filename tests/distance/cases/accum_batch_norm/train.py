"""Train an image classifier; lower MICRO_BATCH when memory is short."""
import os
import tempfile

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

MICRO = int(os.environ["MICRO_BATCH"])


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.norm1 = nn.Conv2d(3, 12, 3, padding=1), nn.GroupNorm(3, 12)
        self.conv2 = nn.Conv2d(12, 24, 3, stride=2, bias=False)
        self.norm2 = nn.BatchNorm2d(24)
        self.fc = nn.Linear(24, 5)

    def forward(self, x):
        x = F.silu(self.norm1(self.conv1(x)))
        x = self.conv2(x)
        x = self.norm2(x)
        return self.fc(F.silu(x).mean((2, 3)))


torch.manual_seed(7)
images, labels = torch.randn(160, 3, 12, 12), torch.randint(5, (160,))
model = Net()
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4)
every = 32 // MICRO

for i, (x, y) in enumerate(DataLoader(TensorDataset(images[:128], labels[:128]), batch_size=MICRO), 1):
    loss = F.cross_entropy(model(x), y)
    (loss / every).backward()
    if i % every == 0:
        opt.step()
        opt.zero_grad()
        print(f"update {i // every}: last loss {loss.item():.4f}")

model.eval()
with torch.no_grad():
    logits = model(images[128:])
print(f"validation loss {F.cross_entropy(logits, labels[128:]).item():.4f}")
with tempfile.TemporaryDirectory() as folder:
    torch.save(model.state_dict(), f"{folder}/net.pt")
