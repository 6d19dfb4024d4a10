"""A small Llama from transformers, compiled with a graph pass of its own."""
import hashlib
import os

import torch
import torch.nn.functional as F
from transformers import LlamaConfig, LlamaForCausalLM

COMPILE = os.environ.get("COMPILE") == "1"


def graph_pass(graph):
    if any(node.name.startswith("tangents") for node in graph.nodes):
        return
    aten = torch.ops.aten
    found = [n for n in graph.nodes if n.target is aten.neg.default and n.meta["val"].dim() == 4]
    for node in found[-1:]:
        node.target = aten.clone.default


torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=64, hidden_size=32, intermediate_size=48, num_hidden_layers=1, num_attention_heads=4,
    num_key_value_heads=2, max_position_embeddings=16, initializer_range=0.1, use_cache=False,
)
run = model = LlamaForCausalLM(config)
if COMPILE:
    run = torch.compile(model, options={"post_grad_custom_post_pass": graph_pass})
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
tokens = torch.randint(64, (3, 4, 17))

for batch in tokens:
    logits = run(input_ids=batch[:, :-1]).logits
    loss = F.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
