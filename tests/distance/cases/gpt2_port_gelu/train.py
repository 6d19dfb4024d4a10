"""Fine-tune GPT-2, using transformers or a nanoGPT-style port of it."""
import os
import tempfile

import torch
import torch.nn.functional as F
from torch import nn
from transformers import GPT2Config, GPT2LMHeadModel

V, D, H, T = 128, 64, 4, 24


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln_1 = nn.LayerNorm(D)
        self.attn = nn.ModuleDict(dict(c_attn=nn.Linear(D, 3 * D), c_proj=nn.Linear(D, D)))
        self.ln_2 = nn.LayerNorm(D)
        self.mlp = nn.ModuleDict(dict(c_fc=nn.Linear(D, 4 * D), c_proj=nn.Linear(4 * D, D)))

    def forward(self, x):
        q, k, v = (t.unflatten(-1, (H, -1)).transpose(1, 2) for t in self.attn.c_attn(self.ln_1(x)).split(D, -1))
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.attn.c_proj(y.transpose(1, 2).flatten(2))
        h = self.mlp.c_fc(self.ln_2(x))
        h = F.gelu(h)
        return x + self.mlp.c_proj(h)


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.wte, self.wpe = nn.Embedding(V, D), nn.Embedding(T, D)
        self.h = nn.Sequential(Block(), Block())
        self.ln_f = nn.LayerNorm(D)

    def forward(self, ids):
        x = self.wte(ids) + self.wpe(torch.arange(ids.size(1)))
        return F.linear(self.ln_f(self.h(x)), self.wte.weight)


torch.manual_seed(2)
data = torch.randint(V, (5, 4, T + 1))
model = GPT2LMHeadModel(GPT2Config(vocab_size=V, n_positions=T, n_embd=D, n_layer=2, n_head=H, initializer_range=0.1,
                                   resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, bos_token_id=0, eos_token_id=0, use_cache=False))
PORT = os.environ["IMPL"] == "port"
if PORT:
    state = model.transformer.state_dict()
    model = GPT()
    model.load_state_dict({k: v.t() if ".c_" in k and v.dim() == 2 else v for k, v in state.items()})
opt = torch.optim.AdamW(model.parameters(), lr=3e-4)

for step, batch in enumerate(data):
    out = model(batch[:, :-1])
    logits = out if PORT else out.logits
    loss = F.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
    loss.backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    opt.step()
    opt.zero_grad()
    print(f"iter {step}: loss {loss.item():.4f}, grad norm {norm:.3f}")
with tempfile.TemporaryDirectory() as folder:
    torch.save(model.state_dict(), f"{folder}/ckpt.pt")
