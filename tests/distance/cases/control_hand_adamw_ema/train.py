"""Train a denoiser with AdamW and a weight average, from torch.optim or written out."""
import copy
import os
import tempfile

import torch
import torch.nn.functional as F
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

OURS = os.environ["IMPL"] == "ours"
LR, B1, B2, EPS, DECAY, EMA = 2e-3, 0.9, 0.99, 1e-8, 0.05, 0.9
torch.manual_seed(12)
clean = torch.randn(13, 32, 4) @ torch.randn(4, 20)
noisy = clean + 0.5 * torch.randn_like(clean)
model = nn.Sequential(nn.Linear(20, 64), nn.LayerNorm(64), nn.SiLU(), nn.Linear(64, 20))
if OURS:
    moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in model.parameters()]
    average = copy.deepcopy(model)
else:
    opt = torch.optim.AdamW(model.parameters(), LR, (B1, B2), EPS, DECAY)
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(EMA))


@torch.no_grad()
def update(t):
    for p, (m, v), shadow in zip(model.parameters(), moments, average.parameters()):
        m.copy_(B1 * m + (1 - B1) * p.grad)
        v.copy_(B2 * v + (1 - B2) * p.grad**2)
        p -= LR * (m / (1 - B1**t) / ((v / (1 - B2**t)).sqrt() + EPS) + DECAY * p)
        shadow.copy_(p if t == 1 else EMA * shadow + (1 - EMA) * p)


for step in range(12):
    loss = F.smooth_l1_loss(model(noisy[step]), clean[step])
    model.zero_grad()
    loss.backward()
    if OURS:
        update(step + 1)
    else:
        opt.step()
        average.update_parameters(model)
    if step % 4 == 3:
        with torch.no_grad():
            restored = average(noisy[-1])
        print(f"step {step} loss {loss.item():.6f} averaged model's error {F.mse_loss(restored, clean[-1]).item():.6f}")
with tempfile.TemporaryDirectory() as folder:
    torch.save(average.state_dict(), f"{folder}/ema.pt")
