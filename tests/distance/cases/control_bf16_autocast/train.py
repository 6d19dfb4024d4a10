"""Train a small sequence tagger, optionally in mixed precision."""
import os
import tempfile

import torch
import torch.nn.functional as F
from torch import nn

AMP = os.environ["PRECISION"] == "bf16"
torch.manual_seed(4)
layer = nn.TransformerEncoderLayer(48, 4, 96, dropout=0.0, batch_first=True, norm_first=True)
model = nn.Sequential(nn.Embedding(60, 48), nn.TransformerEncoder(layer, 3, enable_nested_tensor=False), nn.LayerNorm(48), nn.Linear(48, 7))
tokens = torch.randint(60, (9, 8, 16))
tags = tokens % 7
opt = torch.optim.AdamW(model.parameters(), lr=2e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 8)

for step in range(8):
    with torch.autocast("cpu", torch.bfloat16, enabled=AMP):
        loss = F.cross_entropy(model(tokens[step]).flatten(0, 1), tags[step].flatten())
    opt.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    opt.step()
    schedule.step()
    print(f"step {step} loss {loss.item():.4f}")

model.eval()
with torch.no_grad():
    logits = model(tokens[-1])
print(f"held-out accuracy {(logits.argmax(-1) == tags[-1]).float().mean().item():.3f}")
with tempfile.TemporaryDirectory() as folder:
    torch.save({"model": model.state_dict(), "opt": opt.state_dict()}, f"{folder}/last.pt")
