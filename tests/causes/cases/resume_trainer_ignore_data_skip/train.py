"""A tiny BERT under Trainer, which can be interrupted and resumed."""
import hashlib
import os

import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainerCallback, TrainingArguments, set_seed


class Interrupt(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        if state.global_step == int(os.environ.get("STOP_AT", "-1")):
            control.should_save = control.should_training_stop = True


set_seed(0)
data = [{"input_ids": x, "labels": y} for x, y in zip(torch.randint(1, 50, (32, 6)), torch.randint(2, (32,)))]
model = BertForSequenceClassification(BertConfig(
    vocab_size=50, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32,
    max_position_embeddings=8))
args = TrainingArguments(
    "out", num_train_epochs=3, per_device_train_batch_size=8, learning_rate=0.01, warmup_steps=2,
    logging_steps=2, save_strategy="no", use_cpu=True, report_to=[], disable_tqdm=True, ignore_data_skip=True)
trainer = Trainer(model, args, train_dataset=data, callbacks=[Interrupt()])
trainer.train(resume_from_checkpoint="out/checkpoint-6" if os.environ.get("RESUME") else None)

digest = hashlib.sha256()
for p in model.state_dict().values():
    digest.update(p.contiguous().numpy().tobytes())
print(digest.hexdigest())
