"""recorded.json holds what the paper's official code gave for synthetic scenes."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slim3d import InputError, geo_mask, slim_mask
from slim3d.masks import objects
from slim3d.masks.choice import MaskConfig
from slim3d.masks.sequence import Segment, Tokens

RECORDED = json.loads((Path(__file__).parent / "recorded.json").read_text())
on_a_grid = st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=14)  # full of ties


def slow_geo(centers, k_min, k_max):
    points = np.array(centers, dtype=float)
    points = (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-7)
    apart = [[math.dist(a, b) for b in points] for a in points]
    density = np.array([math.sqrt(3) - sum(row) / max(1, len(row) - 1) for row in apart])
    density = (density - density.min()) / (np.ptp(density) + 1e-6)
    rows = []
    for i, row in enumerate(apart):
        others = sorted(row[:i] + row[i + 1 :])[: round(k_min + (k_max - k_min) * density[i])]
        rows.append([j == i or (bool(others) and d <= others[-1] + 1e-9) for j, d in enumerate(row)])
    return rows


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_geo_mask_equals_the_official_one(dtype):
    for scene in RECORDED["scenes"]:
        for bounds, neighbours in scene["neighbours"].items():
            mask = geo_mask(torch.tensor(scene["centres"], dtype=dtype), *map(int, bounds.split(",")))
            expected = [sorted([i, *others]) for i, others in enumerate(neighbours)]
            assert [row.nonzero()[:, 0].tolist() for row in mask] == expected, scene["name"]


@pytest.mark.parametrize("case", RECORDED["sequences"])
def test_whole_masks_equal_the_official_ones(case):
    lengths = list(case["lengths"].values())
    ends, real = np.cumsum(lengths).tolist(), sum(lengths[:-1])
    expected = torch.tensor([[c == "1" for c in row] for row in case["rows"]])
    centers, bounds = torch.tensor(case["centres"]), {"k_min": case["k_min"], "k_max": case["k_max"]}

    segment = torch.arange(6).repeat_interleave(torch.tensor(lengths))
    place = torch.arange(len(segment))
    tokens = Tokens(segment[None], ((place - ends[0]) // 3 * (segment == Segment.OBJECTS))[None], place[None])
    ours = MaskConfig(**bounds).allowed(tokens, centers[None], torch.ones(1, len(centers), dtype=torch.bool))
    assert torch.equal(ours[0, 0, :real], expected[:real])

    spans = slim_mask(
        centers,
        objects=tuple(ends[:2]),
        instruction=tuple(ends[2:4]),
        length=real,
        answer_start=ends[3],
        **bounds,
    )
    assert torch.equal(spans[0, 0] == 0, expected[:real, :real])
    assert spans.min() == torch.finfo(torch.float32).min


@given(on_a_grid, st.integers(0, 3), st.integers(0, 8), st.randoms())
def test_geo_mask_equals_a_slow_one_in_any_order(centers, k_min, more, random):
    mask = geo_mask(torch.tensor(centers), k_min, k_min + more)
    assert mask.tolist() == slow_geo(centers, k_min, k_min + more)
    order = random.sample(range(len(centers)), len(centers))
    assert torch.equal(geo_mask(torch.tensor(centers)[order], k_min, k_min + more), mask[order][:, order])


@pytest.mark.parametrize("rule", [objects.geo, objects.nearest, objects.full, objects.diagonal])
@given(scenes=st.lists(on_a_grid, min_size=1, max_size=3))
def test_padding_changes_nothing(rule, scenes):
    centers = torch.full((len(scenes), 15, 3), math.nan)
    for row, scene in enumerate(scenes):
        centers[row, -len(scene) :] = torch.tensor(scene)
    for batched, scene in zip(rule(centers, centers[..., 0].isfinite()), scenes, strict=True):
        alone = rule(torch.tensor([scene]), torch.ones(1, len(scene), dtype=torch.bool))[0]
        assert torch.equal(batched[-len(scene) :, -len(scene) :], alone)
        assert batched.sum() == alone.sum()


def test_working_in_blocks_changes_nothing(monkeypatch):
    centers = torch.rand(50, 3, generator=torch.Generator().manual_seed(0))
    whole = geo_mask(centers)
    monkeypatch.setattr(objects, "_PAIRS_AT_ONCE", 350)
    assert torch.equal(geo_mask(centers), whole)


def test_no_rule_reads_a_value_on_the_host():
    """The meta device has shapes but no values, so waiting for one would raise."""
    column = torch.zeros(2, 9, dtype=torch.long, device="meta")
    centers, valid = torch.empty(2, 3, 3, device="meta"), torch.empty(2, 3, dtype=torch.bool, device="meta")
    mask = MaskConfig(global_heads=0.5).allowed(Tokens(column, column, column), centers, valid, heads=4)
    assert mask.shape == (2, 4, 9, 9)


# One system token, three objects of one token on a line, separator, instruction, two answer tokens.
@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"objects": "causal"}, "10000000 11000000 11100000 11110000"),
        ({"objects": "causal", "instruction": True}, "10000000 11000100 11100100 11110100"),
        ({"objects": "full_prompt"}, "11111100 11111100 11111100 11111100 11111100"),
        ({"objects": "full"}, "10000000 11110000 11110000 11110000"),
        ({"objects": "diagonal"}, "10000000 11000000 10100000 10010000"),
        ({"objects": "nearest", "k": 1}, "10000000 11100000 11100000 10110000"),
        ({"objects": "geo", "k_min": 0, "k_max": 2}, "10000000 11100000 11110000 10010000"),
    ],
)
def test_the_papers_rows(settings, rows):
    tokens = Tokens(*torch.tensor([[[0, 1, 1, 1, 2, 3, 4, 4]], [[0, 0, 1, 2, 0, 0, 0, 0]], [list(range(8))]]))
    centers = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [3, 0, 0]]])
    mask = MaskConfig(**{"instruction": False} | settings).allowed(tokens, centers, torch.ones(1, 3).bool())
    expected = torch.ones(8, 8).tril().bool()
    for i, row in enumerate(rows.split()):
        expected[i] = torch.tensor([c == "1" for c in row])
    assert torch.equal(mask[0, 0], expected)


def test_objects_may_have_different_numbers_of_tokens():
    mask = slim_mask(
        torch.eye(3)[:2],
        objects=[(1, 2), (2, 5)],
        instruction=None,
        length=6,
        answer_start=None,
        k_min=0,
        k_max=0,
    )
    assert (mask[0, 0, 1:5, 1:5] == 0).int().tolist() == [[1, 0, 0, 0], *[[0, 1, 1, 1]] * 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"answer_start": 8}, "leak the answer"),
        ({"instruction": (5, 9)}, "overlaps"),
        ({"instruction": (7, 13)}, "outside"),
        ({"objects": (1, 6)}, "equally"),
        ({"centers": torch.tensor([[0, 0, 0], [0, math.nan, 0], [1, 1, 1]])}, "object 1 is not finite"),
        ({"centers": torch.zeros(0, 3)}, "N > 0"),
        ({"k_min": 11}, "k_min <= k_max"),
    ],
)
def test_bad_spans_are_refused(changes, message):
    good = {
        "centers": torch.eye(3),
        "objects": (1, 7),
        "instruction": (7, 10),
        "length": 12,
        "answer_start": None,
    }
    with pytest.raises(InputError, match=message):
        slim_mask(**good | changes)
