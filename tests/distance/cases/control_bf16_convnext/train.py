"""A small timm ConvNeXt, in float32 or under bfloat16 autocast."""
import hashlib
import os

import timm
import torch
import torch.nn.functional as F

torch.manual_seed(0)
xs, ys = torch.randn(4, 8, 3, 32, 32), torch.randint(5, (4, 8))
model = timm.models.ConvNeXt(depths=(1, 1, 1, 1), dims=(16, 16, 32, 32), kernel_sizes=3, patch_size=2, num_classes=5, ls_init_value=0.5)
opt = torch.optim.SGD(model.parameters(), lr=0.002, momentum=0.9)
for x, y in zip(xs, ys):
    with torch.autocast("cpu", torch.bfloat16, enabled=os.environ.get("BF16") == "1"):
        loss = F.cross_entropy(model(x), y, label_smoothing=0.1)
    opt.zero_grad()
    loss.backward()
    opt.step()

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
