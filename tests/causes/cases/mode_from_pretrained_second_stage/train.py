"""Two stages of BERT training, optionally handed over through a folder."""
import hashlib
import os

import torch
from transformers import BertConfig, BertForSequenceClassification

torch.manual_seed(0)
config = BertConfig(vocab_size=40, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32, max_position_embeddings=8)
model = BertForSequenceClassification(config)
tokens, labels = torch.randint(1, 40, (2, 3, 4, 8)), torch.randint(2, (2, 3, 4))
for stage, lr in enumerate([1e-2, 1e-3]):
    if stage and os.environ.get("HAND_OVER"):
        model.save_pretrained("stage1")
        model = BertForSequenceClassification.from_pretrained("stage1")
    torch.manual_seed(stage + 1)
    opt = torch.optim.AdamW(model.parameters(), lr=lr, foreach=True)
    for x, y in zip(tokens[stage], labels[stage]):
        opt.zero_grad()
        model(x, labels=y).loss.backward()
        opt.step()

print(hashlib.sha256(b"".join(t.numpy().tobytes() for t in model.state_dict().values())).hexdigest())
