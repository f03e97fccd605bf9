"""A stand-in for the official code: its work, on stock transformers and peft.

One question at a time; LoRA unmerged; the prompt, and its logits, once for each beam. In training,
recomputed activations and logits at every position. It reads one of our model folders, and of our code
uses only the mask.
"""

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from torch.nn.functional import gelu, linear, normalize, pad
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from slim3d import slim_mask
from slim3d.model.folder import WEIGHTS, check_folder


class Baseline:
    def __init__(self, folder, device):
        self.config, self.device = check_folder(folder).config, torch.device(device)
        weights, base = load_file(folder / WEIGHTS, device), self.config.backbone
        self.dtype = torch.bfloat16 if self.device.type == "cuda" else torch.float32
        self.tokenizer = AutoTokenizer.from_pretrained(base.name)
        self.first_id = len(self.tokenizer)
        self.tokenizer.add_tokens([f"<OBJ{n:03d}>" for n in range(self.config.objects.max_objects)])
        lm = AutoModelForCausalLM.from_pretrained(base.name, dtype=self.dtype).to(device)
        targets = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
        lora = LoraConfig(
            r=base.lora_rank,
            lora_alpha=base.lora_alpha,
            lora_dropout=base.lora_dropout,
            target_modules=targets,
        )
        self.lm = get_peft_model(lm, lora).get_base_model()
        self.lm.load_state_dict({k.removeprefix("backbone.lm."): v for k, v in weights.items()}, strict=False)
        words = self.lm.model.embed_tokens.weight[: self.first_id]
        self.embeddings = torch.nn.Parameter(torch.cat([words, weights["identifiers.embeddings"]]))
        head = torch.cat([weights["backbone.lm.lm_head.weight"], weights["identifiers.head"]])
        self.lm.lm_head.weight = torch.nn.Parameter(head)
        self.lm.config.vocab_size = len(head)
        self.projectors = {k: torch.nn.Parameter(v) for k, v in weights.items() if k.startswith("encoder.")}
        trained = [
            self.embeddings,
            *self.projectors.values(),
            *(p for p in self.lm.parameters() if p.requires_grad),
        ]
        self.trained, self.optimizer = trained, torch.optim.AdamW(trained, lr=3.2e-4, weight_decay=0.02)
        self.lm.eval()

    def ids(self, text):
        return torch.tensor(self.tokenizer.encode(text, add_special_tokens=False), device=self.device).long()

    def sequence(self, example, answer=""):
        """Embeddings `[L, width]`, the additive mask `[1, L, L]`, and the answer's ids."""
        wording, scene = self.config.wording, example.scene

        def projected(name):
            w = [
                self.projectors[f"encoder.project.{name}.{n}.{p}"] for n in (0, 2) for p in ("weight", "bias")
            ]
            features = normalize(torch.tensor(scene.features[name], device=self.device), dim=-1)
            return linear(gelu(linear(features, *w[:2])), *w[2:])

        identifiers = self.embeddings[self.first_id : self.first_id + len(scene)]
        objects = torch.stack([identifiers, projected("3d"), projected("2d")], dim=1).flatten(0, 1)
        texts = [wording.system, wording.separator, wording.instruction.format(example.text[0]), answer]
        system, separator, question, said = (self.embeddings[self.ids(text)] for text in texts)
        embeds = torch.cat([system, objects, separator, question, said]).to(self.dtype)
        start = len(system) + len(objects) + len(separator)
        mask = slim_mask(
            torch.tensor(scene.centers, device=self.device),
            objects=(len(system), len(system) + len(objects)),
            instruction=(start, start + len(question)) if self.config.mask.instruction else None,
            length=len(embeds),
            answer_start=start + len(question),
            dtype=self.dtype,
        )
        return embeds, mask[0], self.ids(answer)

    def autocast(self):
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    @torch.no_grad()
    def answer(self, example):
        """Beam search for a fixed number of tokens, so that both sides do a known amount of work."""
        settings = self.config.decoding
        embeds, mask, _ = self.sequence(example)
        embeds, mask = embeds.repeat(settings.beams, 1, 1), mask.repeat(settings.beams, 1, 1, 1)
        cache, beams = DynamicCache(), torch.zeros(settings.beams, 0, dtype=torch.long, device=self.device)
        totals = pad(torch.zeros(1, device=self.device), (0, settings.beams - 1), value=-torch.inf)
        for _ in range(settings.max_new_tokens):
            with self.autocast():
                scores = self.lm(inputs_embeds=embeds, attention_mask=mask, cache=cache).logits[:, -1]
            scores = scores.float().log_softmax(-1)
            scores[:, self.tokenizer.eos_token_id] = -torch.inf
            scores.scatter_(1, beams, scores.gather(1, beams) * settings.repetition_penalty)
            totals, best = (totals[:, None] + scores).flatten().topk(settings.beams)
            parents, tokens = best // scores.shape[1], best % scores.shape[1]
            cache.reorder_cache(parents)
            beams = torch.cat([beams[parents], tokens[:, None]], dim=1)
            embeds, mask = self.embeddings[tokens][:, None].to(self.dtype), None
        return self.tokenizer.decode(beams[0], skip_special_tokens=True).strip()

    @torch.no_grad()
    def stock_generate(self, examples):
        """Batched `generate`, which takes only a causal mask: other answers, but as many tokens."""
        settings, prompts = self.config.decoding, [self.sequence(example)[0] for example in examples]
        real = [torch.ones(len(prompt), dtype=torch.long, device=self.device) for prompt in prompts]
        self.lm.set_input_embeddings(torch.nn.Embedding.from_pretrained(self.embeddings.to(self.dtype)))
        with self.autocast():
            self.lm.generate(
                inputs_embeds=pad_sequence(prompts, batch_first=True, padding_side="left"),
                attention_mask=pad_sequence(real, batch_first=True, padding_side="left"),
                num_beams=settings.beams,
                min_new_tokens=settings.max_new_tokens,
                max_new_tokens=settings.max_new_tokens,
                repetition_penalty=settings.repetition_penalty,
                do_sample=False,
                pad_token_id=self.tokenizer.eos_token_id,
            )

    def loss(self, examples):
        rows = [
            self.sequence(example, example.answer[0] + self.config.wording.answer_end) for example in examples
        ]
        longest, closed = max(len(embeds) for embeds, _, _ in rows), torch.finfo(self.dtype).min
        masks = [pad(mask, (0, longest - len(embeds)) * 2, value=closed) for embeds, mask, _ in rows]
        labels = [
            pad(ids, (len(embeds) - len(ids), longest - len(embeds)), value=-100) for embeds, _, ids in rows
        ]
        embeds = pad_sequence([embeds for embeds, _, _ in rows], batch_first=True)
        with self.autocast():
            return self.lm(
                inputs_embeds=embeds,
                attention_mask=torch.stack(masks),
                labels=torch.stack(labels),
                use_cache=False,
            ).loss

    def train(self, examples):
        self.lm.train().activation_checkpointing_enable({"use_reentrant": False})
        self.loss(examples).backward()
        torch.nn.utils.clip_grad_norm_(self.trained, 0.01)
        self.optimizer.step()
        self.optimizer.zero_grad()
