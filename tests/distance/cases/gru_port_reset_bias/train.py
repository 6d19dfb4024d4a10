"""A GRU forecaster, with nn.GRU or a hand-written port."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

def port(gru, x):
    h = x.new_zeros(len(x), gru.hidden_size)
    (wr, wz, wn), (br, bz, bn) = gru.weight_hh_l0.chunk(3), gru.bias_hh_l0.chunk(3)
    for xt in x.unbind(1):
        xr, xz, xn = (xt @ gru.weight_ih_l0.T + gru.bias_ih_l0).chunk(3, -1)
        r = torch.sigmoid(xr + h @ wr.T + br)
        z = torch.sigmoid(xz + h @ wz.T + bz)
        n = torch.tanh(xn + r * (h @ wn.T) + bn)
        h = (1 - z) * n + z * h
    return h


torch.manual_seed(0)
xs, ys = torch.randn(4, 16, 6, 8), torch.randn(4, 16, 1)
model = nn.ModuleDict({"gru": nn.GRU(8, 24, batch_first=True), "head": nn.Linear(24, 1)})
opt = torch.optim.SGD(model.parameters(), lr=0.05)
for x, y in zip(xs, ys):
    h = port(model.gru, x) if os.environ.get("PORT") else model.gru(x)[1][0]
    loss = F.mse_loss(model.head(h), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
