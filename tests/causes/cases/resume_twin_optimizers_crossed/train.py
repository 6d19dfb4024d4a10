"""Twin critics, each with its own optimizer and checkpoint file."""
import glob
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
critics = nn.ModuleDict({name: nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 1)) for name in ("online", "auxiliary")})
opts = {name: torch.optim.Adam(critic.parameters(), lr=0.01, foreach=True) for name, critic in critics.items()}
states, returns = torch.randn(6, 8, 6), torch.randn(6, 8, 1)
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("critics.pt")
    critics.load_state_dict(saved["critics"])
    for opt, file in zip(opts.values(), sorted(glob.glob("opt_*.pt"))):
        opt.load_state_dict(torch.load(file))
    start = saved["step"]
for step in range(start, 6):
    for name, critic in critics.items():
        opts[name].zero_grad()
        F.smooth_l1_loss(critic(states[step]), returns[step]).backward()
        opts[name].step()
    if step + 1 == int(os.environ.get("STOP_AT", "0")):
        torch.save({"critics": critics.state_dict(), "step": step + 1}, "critics.pt")
        for name, opt in opts.items():
            torch.save(opt.state_dict(), f"opt_{name}.pt")
        break

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in critics.state_dict().values())).hexdigest())
