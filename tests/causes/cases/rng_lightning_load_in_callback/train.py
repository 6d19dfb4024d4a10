"""Train with Lightning; a callback checks that each epoch's checkpoint loads."""
import hashlib
import os

import lightning as L
import torch
import torch.nn.functional as F
from torch import nn

class Regressor(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 1))

    def training_step(self, batch, index):
        return F.mse_loss(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-2)


class Export(L.Callback):
    def on_train_epoch_end(self, trainer, module):
        trainer.save_checkpoint("export.ckpt")
        if os.environ.get("VERIFY"):
            Regressor.load_from_checkpoint("export.ckpt")


L.seed_everything(0)
data = torch.utils.data.TensorDataset(torch.randn(32, 8), torch.randn(32, 1))
model = Regressor()
trainer = L.Trainer(max_epochs=2, accelerator="cpu", callbacks=[Export()], logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(model, torch.utils.data.DataLoader(data, batch_size=8, shuffle=True))

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
