"""Train with ReduceLROnPlateau, with a restart."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

def build():
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1))
    opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    return model, opt, torch.optim.lr_scheduler.ReduceLROnPlateau(opt, factor=0.5, patience=3, threshold=0.3)


torch.manual_seed(0)
xs, ys = torch.randn(2, 16, 8), torch.randn(2, 16, 1)
val_x, val_y = torch.randn(64, 8), torch.randn(64, 1)
model, opt, plateau = build()
for epoch in range(8):
    if epoch == int(os.environ.get("RESTART_AT", -1)):
        torch.save({"model": model.state_dict(), "opt": opt.state_dict(), "best": plateau.best, "last_epoch": plateau.last_epoch}, "last.pt")
        model, opt, plateau = build()
        saved = torch.load("last.pt")
        model.load_state_dict(saved["model"])
        opt.load_state_dict(saved["opt"])
        plateau.best, plateau.last_epoch = saved["best"], saved["last_epoch"]
    for x, y in zip(xs, ys):
        loss = F.mse_loss(model(x), y)
        opt.zero_grad()
        loss.backward()
        opt.step()
    with torch.no_grad():
        plateau.step(F.mse_loss(model(val_x), val_y).item())
    print(epoch, opt.param_groups[0]["lr"])

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
