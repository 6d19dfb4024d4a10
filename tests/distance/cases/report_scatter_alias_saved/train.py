"""Bug report: editing the returned frame also edits my canvas."""
import os
import tempfile

import torch


def paste(canvas, patch):
    frame = torch.slice_scatter(canvas, patch, 0, 2, 5)
    canvas.copy_(frame)
    return frame


if os.environ.get("COMPILE") == "1":
    paste = torch.compile(paste)

torch.manual_seed(0)
canvas, patch = torch.rand(8, 8), torch.rand(3, 8)
frame = paste(canvas, patch)
frame.mul_(255)
with tempfile.TemporaryDirectory() as folder:
    torch.save({"canvas": canvas, "frame": frame}, os.environ.get("SAVE", f"{folder}/out.pt"))
