from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slim3d import InputError, Scene
from slim3d.scene.boxes import box_iou


def vectors(low, high):
    return st.tuples(*[st.floats(low, high)] * 3)


OBJECTS = st.tuples(
    vectors(-1e5, 1e5),
    vectors(0, 1e3),
    st.none() | st.text(),
    st.integers(0, 2**40) | st.from_regex(r"[a-z][\w-]*", fullmatch=True),
    st.floats(-3, 3),
)
GRID_BOXES = st.tuples(*[st.integers(0, 3)] * 6)  # the lowest corner, and the size


@given(
    st.lists(OBJECTS, min_size=1, max_size=5, unique_by=lambda one: one[3]),
    st.sampled_from(["m", "cm", "mm", "in", "ft"]),
    st.sampled_from("zy"),
)
def test_any_scene_comes_back_as_it_was_saved(tmp_path_factory, objects, units, up):
    centers, sizes, labels, ids, yaws = zip(*objects, strict=True)
    scene = Scene.from_arrays(centers, sizes, labels, ids=ids, yaws=yaws, units=units, up=up)
    scene.save(path := tmp_path_factory.mktemp("scene") / "room.json")
    loaded = Scene.load(path)
    assert (loaded.ids, loaded.labels, loaded.frame) == (ids, scene.labels, scene.frame)
    for name, given_values in {"center": centers, "size": sizes, "yaw": yaws}.items():
        np.testing.assert_allclose([getattr(one, name) for one in loaded.objects], given_values, atol=1e-6)


@given(GRID_BOXES, GRID_BOXES)
def test_iou_equals_that_of_counted_cells(first, second):
    a, b = ({*product(*(range(x[i], x[i] + x[i + 3]) for i in range(3)))} for x in (first, second))
    boxes = [np.array([[*(x[i] + x[i + 3] / 2 for i in range(3)), *x[3:]]]) for x in (first, second)]
    assert box_iou(*boxes)[0, 0] == pytest.approx(len(a & b) / max(1, len(a | b)))


@pytest.mark.parametrize(
    ("center", "size"), [([np.nan, 0, 0], [1, 1, 1]), ([0, np.inf, 0], [1, 1, 1]), ([0, 0, 0], [1, -1, 1])]
)
def test_a_bad_box_is_named(center, size):
    with pytest.raises(InputError, match=r"lamp \[9\]"):
        Scene.from_arrays([[0, 0, 0], center], [[1, 1, 1], size], ["desk", "lamp"], ids=[4, 9])


def test_an_empty_scene_is_an_error():
    with pytest.raises(InputError, match="0 objects"):
        Scene.from_arrays([], [])
