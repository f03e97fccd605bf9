"""The fast path (shared prompts, one cache for all beams, batches) against one plain pass for every token."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from slim3d import InputError, generate, slim_mask
from slim3d.masks.sequence import Segment
from slim3d.model.config import Decoding
from slim3d.model.inference import reply
from slim3d.model.prefill import shared_prefixes
from slim3d.model.search import Vocabulary, beam_search


def slow_search(next_logits, settings, end, penalised, text=lambda tokens: ""):
    def merit(beam):
        return beam[0] / len(beam[1]) ** settings.length_penalty

    def stopped(tokens):
        return any(stop in text(tokens) for stop in settings.stop)

    running, finished = [(0.0, [])], []
    for length in range(settings.max_new_tokens):
        candidates = []
        for score, tokens in running:
            for token, value in enumerate(next_logits(tokens).log_softmax(-1).tolist()):
                if token in tokens and token < penalised:
                    value *= settings.repetition_penalty
                if value > -np.inf and (token != end or length >= settings.min_new_tokens):
                    candidates.append((score + value, [*tokens, token]))
        candidates = sorted(candidates, reverse=True)[: 2 * settings.beams]
        over = [c for c in candidates if c[1][-1] == end or (settings.stop_rule == "each" and stopped(c[1]))]
        finished += [c for c in candidates[: settings.beams] if c in over]
        running = [c for c in candidates if c not in over][: settings.beams]
        if sum(merit(beam) >= merit(candidates[0]) for beam in finished) >= settings.beams:
            running = []
        if not running or stopped(running[0][1]):
            break
    return max(finished + running, key=merit)[1]


def uncached(network, question):
    prompt = network.lay_out(question, taught=False)

    @torch.no_grad()
    def next_logits(tokens):
        more = {"ids": tokens, "segment": [Segment.ANSWER] * len(tokens), "object": [0] * len(tokens)}
        more["position"] = prompt.position[-1] + 1 + np.arange(len(tokens))
        columns = {
            name: np.append(getattr(prompt, name), values).astype(int) for name, values in more.items()
        }
        batch = network.collate([replace(prompt, **columns)])
        embeds, mask, *_ = network.inputs(batch)
        states = network.backbone(embeds, mask, batch.tokens.position)
        return network.logits(states[:, -1:], network.outlook(states, batch))[0, 0]

    return next_logits


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("mask", [*tiny.MASKS, "extended"])
def test_batched_cached_beams_equal_slow_ones(family, mask):
    paper = mask != "extended"
    network = tiny.network(
        family, **({"mask": tiny.MASKS[mask], "objects": tiny.PAPER} if paper else tiny.EXTENDED)
    )
    if not paper:
        network.identifiers.to_query.weight.data *= 5  # so that answers mention objects
    settings = Decoding(beams=3, max_new_tokens=4, repetition_penalty=2.0)
    asked = tiny.questions([tiny.scene(12), tiny.scene(9)])[1:6]
    batched = reply(network, asked, settings)
    for question, found in zip(asked, batched, strict=True):
        (alone,) = reply(network, [question], settings)
        assert alone.tokens == found.tokens
        np.testing.assert_allclose(alone.first, found.first, atol=1e-4)
    for question, found in zip(asked[2:4], batched[2:4], strict=True):
        next_logits = uncached(network, question)
        first = next_logits([]).log_softmax(-1)[network.spoken :][: len(question.scene)]
        np.testing.assert_allclose(found.first, first, atol=1e-4)
        assert found.tokens == slow_search(
            next_logits, settings, network.codec.end_id, np.inf if paper else network.spoken
        )


@pytest.mark.parametrize("mask", ["geo", "geo+inst"])
def test_shared_prefixes_of_any_length_change_no_answer(mask):
    network = tiny.network(mask=tiny.MASKS[mask], objects=tiny.PAPER, wording={"system": "the door " * 6})
    asked = tiny.questions([tiny.scene(12), tiny.scene(12, seed=1)])
    asked += [asked[0], asked[5], *tiny.questions([tiny.scene(11)])[:1]]
    settings, passed = Decoding(beams=2, max_new_tokens=3), []
    network.backbone.register_forward_pre_hook(lambda _, inputs: passed.append(inputs[2].numel()))
    together = reply(network, asked, settings)
    tokens_together = sum(passed)
    for question, found in zip(asked, together, strict=True):
        (alone,) = reply(network, [question], settings)
        assert alone.tokens == found.tokens
        np.testing.assert_allclose(alone.first, found.first, atol=1e-4)
    assert tokens_together < (0.5 if mask == "geo" else 0.95) * (sum(passed) - tokens_together)


def test_questions_that_finish_early_leave_the_others_alone():
    network = tiny.network()
    network.backbone.head.weight.data[network.codec.end_id] *= 4
    asked, settings = (
        tiny.questions([tiny.scene(9, seed) for seed in range(4)]),
        Decoding(max_new_tokens=20, beams=2),
    )
    answers = [found.tokens for found in reply(network, asked, settings)]
    assert len({len(tokens) for tokens in answers}) > 2
    assert answers == [reply(network, [question], settings)[0].tokens for question in asked]


@pytest.mark.parametrize("seed", range(40))
def test_the_search_equals_a_slow_one_under_any_settings(seed):
    rng = np.random.default_rng(seed)
    settings = Decoding(
        beams=rng.integers(1, 5),
        max_new_tokens=rng.integers(1, 9),
        min_new_tokens=rng.integers(3),
        repetition_penalty=rng.choice([1.0, 3.0]),
        length_penalty=rng.choice([0.0, 1.0, 2.0]),
        stop=[(), ("12",), ("3", "45")][seed % 3],
        stop_rule=str(rng.choice(["each", "best"])),
    )

    def model(question):
        return lambda tokens: torch.tensor(
            np.random.default_rng([seed, question, *tokens, 9]).normal(size=7)
        ).float()

    def text(tokens):
        return "".join(map(str, tokens))

    live = [(model(question), [[]]) for question in range(4)]

    def step(rows, parents, tokens):
        chosen = zip(rows, parents.tolist(), tokens.tolist(), strict=True)
        live[:] = [
            (live[r][0], [[*live[r][1][p], t] for p, t in zip(ps, ts, strict=True)]) for r, ps, ts in chosen
        ]
        return torch.stack([torch.stack([logits(beam) for beam in beams]) for logits, beams in live])

    first = torch.stack([logits([]) for logits, _ in live])[:, None]
    found = beam_search(first, step, settings, Vocabulary(0, 5, text))
    assert found == [slow_search(model(question), settings, 0, 5, text) for question in range(4)]


@pytest.mark.parametrize(
    ("mask", "shares"),
    [
        ("full_prompt", None),
        ("geo+inst", Segment.SYSTEM),
        ("inst", Segment.SYSTEM),
        ("geo", Segment.SEPARATOR),
    ],
)
def test_what_is_shared_follows_from_the_mask(mask, shares):
    network = tiny.network(
        mask=tiny.MASKS[mask], objects=tiny.PAPER, wording={"ask": "{}", "separator": "the"}
    )
    layouts = [network.lay_out(question, taught=False) for question in tiny.questions([tiny.scene()])[:2]]
    batch = network.collate(layouts)
    found = shared_prefixes(
        *network.inputs(batch)[:2], batch.tokens.position, [len(each) for each in layouts]
    )
    assert found == [0 if shares is None else (layouts[0].segment <= shares).sum()]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_generating_from_ones_own_embeddings(family):
    model, tokenizer = tiny.stock_decoder(family)
    embeds = [torch.randn(1, length, 32) for length in (20, 17)]
    masks = [
        slim_mask(
            torch.rand(6, 3), objects=(2, 14), instruction=(15, n), length=n, answer_start=None, k_max=2
        )
        for n in (20, 17)
    ]

    def slow(prompt, mask):
        @torch.no_grad()
        def next_logits(tokens):
            whole = torch.cat([prompt, model.get_input_embeddings()(torch.tensor([tokens]).long())], dim=1)
            full = torch.full((whole.shape[1],) * 2, torch.finfo().min).triu(1)
            full[: prompt.shape[1], : prompt.shape[1]] = mask[0, 0]
            return model(inputs_embeds=whole, attention_mask=full[None, None]).logits[0, -1, : len(tokenizer)]

        tokens = slow_search(next_logits, Decoding(beams=2, max_new_tokens=5), 0, np.inf)
        return tokenizer.decode([token for token in tokens if token]).strip()

    assert generate(model, tokenizer, embeds, masks, beams=2, max_new_tokens=5) == list(
        map(slow, embeds, masks)
    )
    for hides_nothing in (masks[0] == 0, (masks[0] == 0).float()):
        with pytest.raises(InputError, match="additive"):
            generate(model, tokenizer, embeds[0], hides_nothing)
