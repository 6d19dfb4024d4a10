"""A small recommender whose every seed is set, and whose runs still drift apart.

The backward pass of `self.items[item]` adds the gradients of repeated items from several threads at once.
"""

import torch
import torch.nn.functional as F
from torch import nn

USERS, ITEMS, WIDTH, RATINGS = 500, 40, 32, 131072


class Ratings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.users = nn.Embedding(USERS, WIDTH)
        self.items = nn.Parameter(torch.randn(ITEMS, WIDTH) / 8)

    def forward(self, user: torch.Tensor, item: torch.Tensor) -> torch.Tensor:
        vectors = self.items[item]
        return (self.users(user) * vectors).sum(1)


torch.manual_seed(0)
torch.set_num_threads(max(2, torch.get_num_threads()))
user, item = torch.randint(USERS, (RATINGS,)), torch.randint(ITEMS, (RATINGS,))
rating = ((user * item) % 5).float()
model = Ratings()
optimizer = torch.optim.Adam(model.parameters(), lr=0.2)

for step in range(20):
    loss = F.mse_loss(model(user, item), rating)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 5 == 4:
        print(f"step {step}  loss {loss.item():.9f}")
print(f"sum of the weights {model.items.double().sum().item():.12f}")
