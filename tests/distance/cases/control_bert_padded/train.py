"""A small BERT from transformers on padded batches."""
import hashlib
import os

import torch
import torch.nn.functional as F
from transformers import BertConfig, BertForSequenceClassification

COMPILE = os.environ.get("COMPILE") == "1"

torch.manual_seed(0)
config = BertConfig(
    vocab_size=64, hidden_size=32, intermediate_size=48, num_hidden_layers=1, num_attention_heads=2,
    max_position_embeddings=16, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0, num_labels=3,
)
model = BertForSequenceClassification(config)
run = torch.compile(model) if COMPILE else model
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
masks = (torch.arange(16) < torch.randint(4, 16, (10, 8, 1))).long()
tokens, ys = torch.randint(1, 64, (10, 8, 16)) * masks, torch.randint(3, (10, 8))

for ids, mask, y in zip(tokens, masks, ys):
    loss = F.cross_entropy(run(input_ids=ids, attention_mask=mask).logits, y)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(p.detach().contiguous().numpy().tobytes() for p in model.parameters())).hexdigest())
