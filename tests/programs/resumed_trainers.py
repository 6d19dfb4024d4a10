"""Trains under a library: resumed_trainers.py LIBRARY (whole | stopped | resumed) STOP_AT [WORD...].

Each WORD is either a way to break the resume, or carries out a remedy as reprocheck words it.
"""

import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

library, job, stop_at, *words = sys.argv[1:]
stop_at = int(stop_at) if job == "stopped" else -1
torch.manual_seed(0)
xs, ys = torch.randn(32, 8), torch.randint(3, (32,))
net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3))


def with_transformers():
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = net

        def forward(self, x, labels):
            return {"loss": F.cross_entropy(self.net(x), labels)}

    class Interrupt(TrainerCallback):
        def on_step_end(self, args, state, control, **rest):
            if state.global_step == stop_at:
                control.should_save = control.should_training_stop = True

    arguments = TrainingArguments(
        job,
        num_train_epochs=3,
        learning_rate=0.01,
        logging_steps=2,
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
        save_only_model="save_only_model" in words,
        ignore_data_skip="ignore_data_skip" in words,
    )
    data = [{"x": x, "labels": y} for x, y in zip(xs, ys, strict=True)]
    trainer = Trainer(Model(), arguments, train_dataset=data, callbacks=[Interrupt()])
    trainer.train(resume_from_checkpoint=f"stopped/checkpoint-{sys.argv[3]}" if job == "resumed" else None)


def with_lightning():
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = net

        def training_step(self, batch, index):
            return F.cross_entropy(self.net(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters(), lr=0.01)

        def on_save_checkpoint(self, checkpoint):
            if "hooks" in words:
                checkpoint["rng"] = torch.get_rng_state()

        def on_load_checkpoint(self, checkpoint):
            if "hooks" in words:
                torch.set_rng_state(checkpoint["rng"])

    saver = lightning.pytorch.callbacks.ModelCheckpoint(job, filename="{step}", save_top_k=-1)
    trainer = lightning.Trainer(
        max_epochs=3, max_steps=stop_at, accelerator="cpu", logger=False, callbacks=[saver]
    )
    path = f"stopped/step={sys.argv[3]}.ckpt" if job == "resumed" else None
    model = Model.load_from_checkpoint(path) if path and "load_from_checkpoint" in words else Model()
    loader = DataLoader(TensorDataset(xs, ys), batch_size=8, shuffle=True)
    trainer.fit(model, loader, ckpt_path=None if "load_from_checkpoint" in words else path)


def with_accelerate():
    from accelerate import Accelerator

    accelerator, generator = Accelerator(cpu=True), torch.Generator() if "generator" in words else None
    optimizer = torch.optim.AdamW(net.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / 12)
    loader = DataLoader(TensorDataset(xs, ys), batch_size=8, shuffle=True, generator=generator)
    model, optimizer, loader = accelerator.prepare(net, optimizer, loader)
    if "register" in words:
        accelerator.register_for_checkpointing(scheduler)
    step = int(sys.argv[3]) if job == "resumed" else 0
    if step:
        accelerator.load_state("stopped")
    for epoch in range(step // len(loader), 3):
        if generator:
            generator.manual_seed(epoch)
        done = step % len(loader)
        for x, y in accelerator.skip_first_batches(loader, done) if done else loader:
            accelerator.backward(F.cross_entropy(model(x), y))
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
            step += 1
            if step == stop_at:
                accelerator.save_state("stopped")
                return


globals()[f"with_{library}"]()
