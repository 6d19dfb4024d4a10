"""Greedy generation with Mamba 2: a chunked scan of the whole text, or a recurrent state."""
import hashlib
import os

import torch
from transformers import Mamba2Config, Mamba2ForCausalLM

torch.set_num_threads(1)
torch.manual_seed(0)
config = Mamba2Config(vocab_size=64, hidden_size=16, num_heads=4, head_dim=8, state_size=8, n_groups=1,
                      num_hidden_layers=2, chunk_size=4)
model = Mamba2ForCausalLM(config).eval()
prompt = torch.randint(3, 64, (2, 6))
out = model.generate(prompt, max_new_tokens=6, do_sample=False, eos_token_id=None, use_cache=os.environ["CACHE"] == "1",
                     output_logits=True, return_dict_in_generate=True)
print(out.sequences.tolist())

result = torch.stack(out.logits)
print(hashlib.sha256(result.numpy().tobytes()).hexdigest())
