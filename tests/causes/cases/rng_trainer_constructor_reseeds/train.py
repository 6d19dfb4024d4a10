"""A hand-written loop that may build a Trainer for later evaluation."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from transformers import Trainer, TrainingArguments

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for step, (x, y) in enumerate(zip(torch.randn(6, 4, 8), torch.randint(3, (6, 4)))):
    if step == 3 and os.environ.get("EVALUATOR"):
        evaluator = Trainer(model, TrainingArguments("out", use_cpu=True, report_to=[]))
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
