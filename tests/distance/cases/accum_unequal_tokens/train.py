"""Fine-tune a recurrent language model on padded sentences, with gradient accumulation."""
import os

import torch
import torch.nn.functional as F
from torch import nn

ACCUM = int(os.environ["ACCUM"])


class LM(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(80, 32, padding_idx=0)
        self.rnn = nn.GRU(32, 48, batch_first=True)
        self.head = nn.Linear(48, 80)

    def forward(self, ids):
        return self.head(self.rnn(self.embed(ids))[0])


def collate(sentences):
    ids = nn.utils.rnn.pad_sequence(sentences, batch_first=True)
    return ids[:, :-1], ids[:, 1:]


torch.manual_seed(6)
corpus = [torch.randint(1, 80, (n,)) for n in torch.randint(3, 15, (40,)).tolist()]
model = LM()
opt = torch.optim.AdamW(model.parameters(), lr=3e-3)

for step in range(4):
    batch = corpus[8 * step : 8 * step + 8]
    size = len(batch) // ACCUM
    running = 0.0
    for start in range(0, len(batch), size):
        x, y = collate(batch[start : start + size])
        logits = model(x).flatten(0, 1)
        loss = F.cross_entropy(logits, y.flatten(), ignore_index=0) / ACCUM
        loss.backward()
        running += loss.item()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    opt.step()
    opt.zero_grad()
    print(f"step {step} loss {running:.5f}")

with torch.no_grad():
    x, y = collate(corpus[32:])
    logits = model.eval()(x)
    print(f"validation loss {F.cross_entropy(logits.flatten(0, 1), y.flatten(), ignore_index=0).item():.5f}")
