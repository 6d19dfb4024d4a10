"""Generate from a small Qwen2 with transformers, with or without the cache."""
import os

import torch
from transformers import Qwen2Config, Qwen2ForCausalLM

torch.manual_seed(10)
model = Qwen2ForCausalLM(Qwen2Config(vocab_size=160, hidden_size=64, intermediate_size=128, num_hidden_layers=2, num_attention_heads=4,
                                     num_key_value_heads=2, max_position_embeddings=64, initializer_range=0.1)).eval()
prompts = torch.randint(1, 160, (2, 8))
prompts[1, :3] = 0
out = model.generate(prompts, attention_mask=(prompts != 0).long(), max_new_tokens=8, do_sample=False, pad_token_id=0,
                     repetition_penalty=1.2, use_cache=os.environ["CACHE"] == "1", return_dict_in_generate=True, output_scores=True)
scores = model.compute_transition_scores(out.sequences, out.scores, normalize_logits=True)
for tokens, total in zip(out.sequences[:, 8:].tolist(), scores.sum(1).tolist()):
    print(tokens, f"log-probability {total:.6f}")
