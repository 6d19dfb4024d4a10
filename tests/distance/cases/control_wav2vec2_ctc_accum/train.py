"""A small wav2vec 2.0 trained with CTC, in one batch or in uneven parts."""
import hashlib
import os

import torch
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

torch.set_num_threads(1)
torch.manual_seed(0)
config = Wav2Vec2Config(vocab_size=12, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32,
                        conv_dim=(8, 8), conv_stride=(4, 2), conv_kernel=(8, 3), num_conv_pos_embeddings=4,
                        num_conv_pos_embedding_groups=2, hidden_dropout=0.0, activation_dropout=0.0, attention_dropout=0.0,
                        final_dropout=0.0, layerdrop=0.0, mask_time_prob=0.0, ctc_loss_reduction="sum")
model = Wav2Vec2ForCTC(config).train()
opt = torch.optim.SGD(model.parameters(), lr=0.002, momentum=0.9)
size = int(os.environ["MICRO_BATCH"])
audio, text = torch.randn(3, 8, 160), torch.randint(1, 12, (3, 8, 5))
text[:, ::3, 3:] = -100

for xs, ys in zip(audio, text):
    opt.zero_grad()
    for x, y in zip(xs.split(size), ys.split(size)):
        loss = model(x, labels=y).loss / len(xs)
        loss.backward()
    opt.step()

result = torch.cat([p.detach().float().flatten() for p in model.parameters()])
print(hashlib.sha256(result.numpy().tobytes()).hexdigest())
