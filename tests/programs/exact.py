"""A training in small whole numbers and halves, which every processor computes alike.

Stored runs in tests/formats/ are of this very text. With an argument, it ends with other weights.
"""

import sys

import numpy as np
import torch

model = torch.nn.Linear(2, 1)
torch.nn.init.ones_(model.weight)
torch.nn.init.zeros_(model.bias)
optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
for step in range(4):
    loss = model(torch.tensor([[1.0, step], [2.0, 1.0]])).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
with torch.no_grad():
    model.bias.add_(len(sys.argv))
    np.save("scores.npy", model(torch.eye(2)).numpy())
torch.save({"model": model.state_dict(), "epoch": 1}, "last.pt")
