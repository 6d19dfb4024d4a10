"""A Lightning classifier, which can be interrupted and resumed."""
import hashlib
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint


class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3))

    def training_step(self, batch, index):
        return F.cross_entropy(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        opt = torch.optim.AdamW(self.parameters(), lr=0.01)
        return [opt], [{"scheduler": torch.optim.lr_scheduler.CosineAnnealingLR(opt, 12), "interval": "step"}]

    def on_save_checkpoint(self, checkpoint):
        checkpoint["rng"] = torch.get_rng_state()

    def on_load_checkpoint(self, checkpoint):
        torch.set_rng_state(checkpoint["rng"])


L.seed_everything(0, verbose=False)
loader = DataLoader(TensorDataset(torch.randn(32, 8), torch.randint(3, (32,))), batch_size=8, shuffle=True)
model = Classifier()
saver = ModelCheckpoint(os.environ.get("SAVE_TO", "scratch"), filename="{step}", save_top_k=-1, every_n_epochs=1)
trainer = L.Trainer(max_epochs=3, max_steps=int(os.environ.get("STOP_AT", "-1")), accelerator="cpu", logger=False,
                    callbacks=[saver], enable_progress_bar=False, enable_model_summary=False)
trainer.fit(model, loader, ckpt_path=os.environ.get("RESUME"))

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
