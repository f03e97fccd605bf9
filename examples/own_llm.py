"""For people with a 3D LLM of their own: the mask alone, in training and in generation.

A random decoder and random embeddings stand in for yours. The mask helps only after fine-tuning under it.
"""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from slim3d import generate, slim_mask

tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
model = AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=len(tokenizer), **shape))

# 5 system tokens | 20 objects of 3 tokens | 2 separators | 13 of instruction | 4 of answer
centers, embeds = torch.rand(20, 3), torch.randn(1, 84, 64)
labels = torch.cat([torch.full((1, 80), -100), torch.randint(len(tokenizer), (1, 4))], dim=1)

mask = slim_mask(centers, objects=(5, 65), instruction=(67, 80), length=84, answer_start=80)
loss = model(inputs_embeds=embeds, attention_mask=mask, labels=labels).loss
print(f"loss {loss.item():.2f}")

print(generate(model, tokenizer, embeds[:, :80], mask[..., :80, :80], beams=5, max_new_tokens=4))
