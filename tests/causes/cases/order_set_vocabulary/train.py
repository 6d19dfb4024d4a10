"""A text classifier whose vocabulary comes from a set."""
import hashlib

import torch
import torch.nn.functional as F
from torch import nn

texts = ["the film was good", "the plot was dull", "a fine warm story", "a slow cold mess"]
vocab = {word: i for i, word in enumerate({word for text in texts for word in text.split()})}
torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(len(vocab), 8), nn.Flatten(), nn.Linear(32, 2))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for text, label in zip(texts, [1, 0, 1, 0]):
    x, y = torch.tensor([[vocab[word] for word in text.split()]]), torch.tensor([label])
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
