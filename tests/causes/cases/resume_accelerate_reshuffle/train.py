"""An Accelerate loop, which can be interrupted and resumed."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from accelerate import Accelerator
from accelerate.utils import set_seed

accelerator = Accelerator(cpu=True)
set_seed(0)
loader = DataLoader(TensorDataset(torch.randn(32, 8), torch.randint(3, (32,))), batch_size=8, shuffle=True)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3))
opt = torch.optim.AdamW(model.parameters(), lr=0.01)
scheduler = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: 1 - step / 12)
model, opt, loader, scheduler = accelerator.prepare(model, opt, loader, scheduler)

step = 0
if os.environ.get("RESUME"):
    accelerator.load_state(os.environ["RESUME"])
    step = int(os.environ["RESUME"].removeprefix("step_"))
for epoch in range(step // len(loader), 3):
    done = step % len(loader)
    for x, y in accelerator.skip_first_batches(loader, done) if done else loader:
        accelerator.backward(F.cross_entropy(model(x), y))
        opt.step()
        scheduler.step()
        opt.zero_grad()
        step += 1
        if step == int(os.environ.get("STOP_AT", "-1")):
            accelerator.save_state(f"step_{step}")
            raise SystemExit

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
