"""Train a small GPT-2 with Trainer, and resume it."""
import hashlib
import os

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments, set_seed

class Preempt(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        if state.global_step == int(os.environ.get("STOP_AT", -1)):
            control.should_save = control.should_training_stop = True


set_seed(0)
data = [{"input_ids": row, "labels": row} for row in torch.randint(64, (64, 12))]
model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=12, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0))
args = TrainingArguments("out", max_steps=int(os.environ.get("MAX_STEPS", 8)), per_device_train_batch_size=4, learning_rate=1e-2,
                         lr_scheduler_type="cosine", save_strategy="no", report_to=[], disable_tqdm=True, use_cpu=True)
Trainer(model, args, train_dataset=data, callbacks=[Preempt()]).train(resume_from_checkpoint=os.environ.get("RESUME"))

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
