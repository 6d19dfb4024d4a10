"""Train a small timm ViT inside a task wrapper, and resume it."""
import hashlib
import os

import timm
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
xs, ys = torch.randn(6, 8, 3, 16, 16), torch.randint(5, (6, 8))
model = timm.models.VisionTransformer(img_size=16, patch_size=8, embed_dim=16, depth=1, num_heads=2, num_classes=5)
task = nn.ModuleDict({"model": model, "criterion": nn.CrossEntropyLoss()})
opt = torch.optim.AdamW(task.parameters(), lr=1e-2)
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("last.pt")
    model.load_state_dict(saved["state_dict"], strict=False)
    opt.load_state_dict(saved["opt"])
    start = saved["step"]

for step in range(start, 6):
    loss = task.criterion(model(xs[step]), ys[step])
    opt.zero_grad()
    loss.backward()
    opt.step()
    if step + 1 == int(os.environ.get("STOP_AT", -1)):
        torch.save({"state_dict": task.state_dict(), "opt": opt.state_dict(), "step": step + 1}, "last.pt")
        break

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
