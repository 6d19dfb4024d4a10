"""A bfloat16 attention block with rotary positions, and a port of it."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn

PORT = os.environ.get("PORT")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(64, 32)
        self.qkv = nn.Linear(32, 96)
        self.head = nn.Linear(32, 64)

    def forward(self, ids):
        h = self.embed(ids)
        h = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6) if PORT else F.rms_norm(h, (32,), eps=1e-6)
        q, k, v = self.qkv(h).view(len(ids), -1, 3, 2, 16).permute(2, 0, 3, 1, 4)
        positions = torch.arange(ids.shape[1]).to(h.dtype if PORT == "wrong" else torch.float32)
        angles = torch.outer(positions.float(), 10000 ** -(torch.arange(8) / 8)).repeat(1, 2)
        cos, sin = angles.cos().to(h.dtype), angles.sin().to(h.dtype)
        q, k = (t * cos + torch.cat([-t[..., 8:], t[..., :8]], -1) * sin for t in (q, k))
        out = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.head(h + out.transpose(1, 2).flatten(2))


torch.manual_seed(0)
model = Block().bfloat16()
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for ids in torch.randint(64, (3, 1, 769)):
    loss = F.cross_entropy(model(ids[:, :-1]).float().flatten(0, 1), ids[:, 1:].flatten())
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for tensor in model.state_dict().values():
    digest.update(tensor.detach().float().contiguous().numpy().tobytes())
print(digest.hexdigest())
