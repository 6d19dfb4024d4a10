"""Embed a query with BERT, alone or served in a padded batch, and rank documents for it."""
import os

import torch
import torch.nn.functional as F
from torch import nn
from transformers import BertConfig, BertModel

torch.manual_seed(8)
model = BertModel(BertConfig(vocab_size=300, hidden_size=64, num_hidden_layers=3, num_attention_heads=4, intermediate_size=128,
                             max_position_embeddings=64, initializer_range=0.08), add_pooling_layer=False).eval()
query = torch.randint(1, 300, (9,))
others = [torch.randint(1, 300, (n,)) for n in (23, 5, 14)]
documents = F.normalize(torch.randn(20, 64))


@torch.inference_mode()
def embed(sentences):
    ids = nn.utils.rnn.pad_sequence(sentences, batch_first=True)
    mask = ids != 0
    hidden = model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
    return F.normalize((hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))


if os.environ["SERVE"] == "batched":
    vector = embed([others[0], query, *others[1:]])[1]
else:
    vector = embed([query])[0]
best = (documents @ vector).topk(3)
for score, index in zip(best.values.tolist(), best.indices.tolist()):
    print(f"document {index}: {score:.6f}")
