"""Hugging Face Trainer on a tiny Qwen2, with labels of unequal lengths."""
import os
import tempfile

import torch
from transformers import Qwen2Config, Qwen2ForCausalLM, Trainer, TrainingArguments, set_seed

ACCUM = int(os.environ["ACCUM"])
set_seed(0)
model = Qwen2ForCausalLM(Qwen2Config(vocab_size=96, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4, num_key_value_heads=2))
data = []
for _ in range(48):
    ids = torch.randint(96, (16,))
    labels = ids.clone()
    labels[: int(torch.randint(1, 12, ()))] = -100
    data.append({"input_ids": ids, "labels": labels})

with tempfile.TemporaryDirectory() as folder:
    args = TrainingArguments(
        folder, per_device_train_batch_size=8 // ACCUM, gradient_accumulation_steps=ACCUM, num_train_epochs=1,
        learning_rate=1e-3, logging_steps=1, save_strategy="no", report_to="none", use_cpu=True, disable_tqdm=True,
    )
    print(Trainer(model, args, train_dataset=data).train().training_loss)
