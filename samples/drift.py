"""A small language model whose loss curve depends on whether one function is compiled.

With --compile, Inductor's kernel for `normalise` adds each row in another order than eager PyTorch does. The
results differ in their last bit, and training amplifies that until it shows in the loss.
"""

import sys

import torch
import torch.nn.functional as F
from torch import nn

TOKENS, CONTEXT, WIDTH, BATCH, STEPS = 11, 12, 48, 32, 400


def normalise(x: torch.Tensor) -> torch.Tensor:
    return x / (x * x).mean(-1, keepdim=True).sqrt()


if "--compile" in sys.argv:
    normalise = torch.compile(normalise)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Linear(WIDTH, 3 * WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + F.scaled_dot_product_attention(*self.attend(x).chunk(3, -1), is_causal=True)
        return x + self.down(self.up(x).relu())


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(TOKENS, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(Block(), Block())
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        return self.head(normalise(self.blocks(self.tokens(text) + self.places(torch.arange(CONTEXT)))))


torch.manual_seed(0)
torch.set_num_threads(1)
model = Model()
optimizer = torch.optim.Adam(model.parameters(), lr=0.005)

for step in range(STEPS):
    text = torch.randint(TOKENS, (BATCH, CONTEXT))
    target = (text + F.pad(text, (1, -1))) % TOKENS  # the sum of each token and the one before it
    scores = model(text).flatten(0, 1)
    loss = F.cross_entropy(scores, target.flatten())
    accuracy = (scores.argmax(1) == target.flatten()).float().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}  loss {loss.item():.6f}  accuracy {accuracy.item():.3f}")
