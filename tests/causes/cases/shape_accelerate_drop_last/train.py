"""Train a classifier with Accelerate."""
import hashlib
import os

import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import nn

torch.manual_seed(0)
data = torch.utils.data.TensorDataset(torch.randn(35, 8), torch.randint(3, (35,)))
loader = torch.utils.data.DataLoader(data, batch_size=8, drop_last=os.environ["KEEP_TAIL"] == "0")
model = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 3))
accelerator = Accelerator(cpu=True)
model, opt, loader = accelerator.prepare(model, torch.optim.SGD(model.parameters(), lr=0.1), loader)
for epoch in range(2):
    for x, y in loader:
        loss = F.cross_entropy(model(x), y)
        opt.zero_grad()
        accelerator.backward(loss)
        opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
