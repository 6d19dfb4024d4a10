"""Perplexity of a small Llama, by transformers or by a functional port in Meta's style."""
import os

import torch
import torch.nn.functional as F
from transformers import LlamaConfig, LlamaForCausalLM

HEADS, KV_HEADS, HEAD_DIM, LAYERS = 4, 2, 16, 3


def rms(x, weight):
    return x / torch.sqrt((x * x).mean(-1, keepdim=True) + 1e-5) * weight


def rope(x):
    freqs = 10000.0 ** (-torch.arange(0, HEAD_DIM, 2) / HEAD_DIM)
    angles = torch.outer(torch.arange(x.size(1)).to(freqs), freqs)
    turns = torch.polar(torch.ones_like(angles), angles)[:, None]
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(3)


def convert(state):
    weights = {}
    for key, w in state.items():
        weights[key.removeprefix("model.").removesuffix(".weight")] = w
    return weights


def llama(w, ids):
    x = w["embed_tokens"][ids]
    future = torch.ones(ids.size(1), ids.size(1), dtype=torch.bool).triu(1)
    for i in range(LAYERS):
        p = f"layers.{i}."
        h = rms(x, w[p + "input_layernorm"])
        q, k, v = (F.linear(h, w[f"{p}self_attn.{n}_proj"]).unflatten(-1, (-1, HEAD_DIM)) for n in "qkv")
        q, k = rope(q), rope(k)
        k, v = (t.repeat_interleave(HEADS // KV_HEADS, 2) for t in (k, v))
        scores = torch.einsum("bqhd,bkhd->bhqk", q, k) / HEAD_DIM**0.5
        mixed = torch.einsum("bhqk,bkhd->bqhd", scores.masked_fill(future, -torch.inf).softmax(-1), v)
        x = x + F.linear(mixed.flatten(2), w[p + "self_attn.o_proj"])
        h = rms(x, w[p + "post_attention_layernorm"])
        gate, up = F.linear(h, torch.cat([w[p + "mlp.gate_proj"], w[p + "mlp.up_proj"]])).chunk(2, -1)
        x = x + F.linear(gate * gate.sigmoid() * up, w[p + "mlp.down_proj"])
    return F.linear(rms(x, w["norm"]), w["lm_head"])


torch.manual_seed(3)
text = torch.randint(200, (3, 2, 40))
model = LlamaForCausalLM(LlamaConfig(vocab_size=200, hidden_size=64, intermediate_size=160, num_hidden_layers=LAYERS,
                                     num_attention_heads=HEADS, num_key_value_heads=KV_HEADS, rms_norm_eps=1e-5,
                                     initializer_range=0.08)).eval()
weights = convert(model.state_dict()) if os.environ["IMPL"] == "port" else None
losses = []
with torch.no_grad():
    for ids in text:
        logits = llama(weights, ids) if weights else model(ids, use_cache=False).logits
        losses.append(F.cross_entropy(logits[:, :-1].flatten(0, 1), ids[:, 1:].flatten()))
print(f"perplexity {torch.stack(losses).mean().exp().item():.5f}")
