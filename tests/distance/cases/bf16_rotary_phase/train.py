"""A rotary attention layer over 768 tokens, in float32 or under bfloat16 autocast."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(32, 96), nn.Linear(32, 32)
        self.register_buffer("inv_freq", 10000 ** -(torch.arange(0, 32, 2) / 32))

    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, -1)
        phase = torch.arange(x.shape[1]).float()[:, None] @ self.inv_freq[None]
        cos, sin = phase.cos(), phase.sin()
        q, k = (torch.cat([a * cos - b * sin, b * cos + a * sin], -1) for a, b in (q.chunk(2, -1), k.chunk(2, -1)))
        return self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True))


torch.manual_seed(0)
xs = 2 * torch.randn(3, 1, 769, 32)
model = Attention()
opt = torch.optim.SGD(model.parameters(), lr=0.05)
for x in xs:
    with torch.autocast("cpu", torch.bfloat16, enabled=os.environ.get("BF16") == "1"):
        y = model(x[:, :-1])
    loss = F.mse_loss(y.float(), x[:, 1:])
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
