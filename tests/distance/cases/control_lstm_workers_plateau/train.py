"""LSTM forecaster with a DataLoader, epoch averages, ReduceLROnPlateau and early stopping."""
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(3, 16, batch_first=True), nn.Linear(16, 1)

    def forward(self, x):
        if os.environ["LSTM"] == "builtin":
            return self.head(self.lstm(x)[0][:, -1])
        w_ih, w_hh, b_ih, b_hh = self.lstm.all_weights[0]
        h = c = x.new_zeros(len(x), 16)
        for frame in x.unbind(1):
            i, f, g, o = (F.linear(frame, w_ih, b_ih) + F.linear(h, w_hh, b_hh)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return self.head(h)


def main():
    torch.manual_seed(0)
    xs = torch.randn(88, 6, 3)
    ys = xs[:, -3:, 0].mean(1, keepdim=True) + 0.5 * torch.randn(88, 1)
    loader = DataLoader(TensorDataset(xs[:56], ys[:56]), 16, shuffle=True, num_workers=int(os.environ["WORKERS"]))
    model = Forecaster()
    opt = torch.optim.Adam(model.parameters(), lr=0.02)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(opt, factor=0.5, patience=1)
    best, bad = float("inf"), 0
    for epoch in range(15):
        total = 0.0
        for x, y in loader:
            loss = F.mse_loss(model(x), y)
            opt.zero_grad()
            loss.backward()
            opt.step()
            total += loss.item() * len(x)
        with torch.no_grad():
            val = F.mse_loss(model(xs[56:]), ys[56:]).item()
        plateau.step(val)
        print(epoch, total / 56, val, opt.param_groups[0]["lr"])
        best, bad = (val, 0) if val < best else (best, bad + 1)
        if bad == 4:
            break


if __name__ == "__main__":
    main()
