"""A detection head with torchvision's focal and distance-IoU losses."""
import hashlib
import os

import torch
from torchvision.ops import distance_box_iou_loss, sigmoid_focal_loss

torch.set_num_threads(1)
torch.manual_seed(0)
model = torch.nn.Linear(16, 8)
opt = torch.optim.SGD(model.parameters(), lr=0.1)


def boxes(t):
    return torch.cat([t[:, :2], t[:, :2] + t[:, 2:].exp()], 1)


def criterion(out, classes, target):
    focal = sigmoid_focal_loss(out[:, :4], classes, reduction="mean")
    return focal + distance_box_iou_loss(boxes(out[:, 4:]), target, reduction="mean")


run = torch.compile(criterion) if os.environ["COMPILE"] == "1" else criterion
xs, classes, targets = torch.randn(3, 32, 16), (torch.rand(3, 32, 4) < 0.2).float(), torch.randn(3, 32, 4) / 2

for x, c, t in zip(xs, classes, targets):
    loss = run(model(x), c, boxes(t))
    opt.zero_grad()
    loss.backward()
    opt.step()

result = torch.cat([p.detach().float().flatten() for p in model.parameters()])
print(hashlib.sha256(result.numpy().tobytes()).hexdigest())
