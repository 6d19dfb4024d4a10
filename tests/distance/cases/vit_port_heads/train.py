"""Classify images with a timm ViT, or with a dependency-free port that loads its weights."""
import os

import torch
import torch.nn.functional as F
from torch import nn
from timm.models.vision_transformer import VisionTransformer


class Layer(nn.Module):
    def __init__(self, dim, heads):
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(dim, eps=1e-6), nn.LayerNorm(dim, eps=1e-6)
        self.mha = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.up, self.down = nn.Linear(dim, 4 * dim), nn.Linear(4 * dim, dim)

    def forward(self, x):
        h = self.ln_1(x)
        x = x + self.mha(h, h, h)[0]
        return x + self.down(F.gelu(self.up(self.ln_2(x))))


class TinyViT(nn.Module):
    def __init__(self, dim=96, heads=6):
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, dim))
        self.pos_embed = nn.Parameter(torch.zeros(1, 17, dim))
        self.stem = nn.Conv2d(3, dim, 8, 8)
        self.layers = nn.Sequential(*(Layer(dim, heads) for _ in range(3)))
        self.norm, self.head = nn.LayerNorm(dim, eps=1e-6), nn.Linear(dim, 10)

    def forward(self, images):
        x = self.stem(images).flatten(2).transpose(1, 2)
        x = torch.cat([self.cls_token.expand(len(x), -1, -1), x], 1) + self.pos_embed
        return self.head(self.norm(self.layers(x))[:, 0])


RENAME = {"patch_embed.proj": "stem", "blocks": "layers", "norm1": "ln_1", "norm2": "ln_2", "attn.qkv.": "mha.in_proj_",
          "attn.proj": "mha.out_proj", "mlp.fc1": "up", "mlp.fc2": "down"}


def rename(key):
    for old, new in RENAME.items():
        key = key.replace(old, new)
    return key


torch.manual_seed(1)
images = torch.randn(12, 3, 32, 32)
model = VisionTransformer(img_size=32, patch_size=8, embed_dim=96, depth=3, num_heads=3, num_classes=10)
if os.environ["IMPL"] == "port":
    weights = {rename(k): v for k, v in model.state_dict().items()}
    model = TinyViT()
    print(model.load_state_dict(weights))
model.eval()
with torch.inference_mode():
    logits = torch.cat([model(batch) for batch in images.split(4)])
    confidence, label = logits.softmax(-1).max(-1)
for i in range(len(images)):
    print(f"image {i}: class {label[i].item()} ({confidence[i].item():.4f})")
