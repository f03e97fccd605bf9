from collections import Counter

import numpy as np
import pytest

from slim3d import InputError, Scene
from slim3d.files import read_jsonl
from slim3d.scene import Frame
from slim3d.scene.readers.conventions import settled

LABELS = ["bed", "chair", "chair", "desk", "door", "lamp"]
SIZES = np.array(
    [[2, 1.5, 0.6], [0.5, 0.5, 0.9], [0.5, 0.5, 0.85], [1.4, 0.7, 0.75], [0.9, 0.1, 2], [0.3, 0.3, 0.5]]
)
CENTERS = np.array([[0, 0, 0.3], [2, 1.5, 0.45], [3, 4.5, 0.425], [2, 2.5, 0.375], [4, 6, 1], [2, 2.5, 1]])


def read(frame, labels=LABELS, centers=CENTERS, sizes=SIZES, units=None, up=None):
    """The frame that a file written in `frame` is read in, when it does not name it."""
    columns = frame.points_out(centers), frame.sizes_out(sizes), labels
    return settled(lambda units, up: Scene.from_arrays(*columns, units=units, up=up), units, up).frame


@pytest.mark.parametrize("up", ["z", "y"])
@pytest.mark.parametrize("units", ["m", "cm", "mm", "in"])
def test_an_unstated_frame_is_inferred_and_said(units, up, capsys):
    assert read(Frame(units, up), centers=CENTERS + 100_000) == Frame(units, up)
    said = capsys.readouterr().err
    assert ("--units" in said, "--up" in said) == (units != "m", up != "z")


@pytest.mark.parametrize(
    ("frame", "labels", "option"),
    [(Frame("cm"), None, "--units"), (Frame("ft"), LABELS, "--units"), (Frame(up="y"), None, "--up")],
)
def test_doubt_names_the_option_that_settles_it(frame, labels, option):
    with pytest.raises(InputError, match=option):
        read(frame, labels)
    assert read(frame, labels, **vars(frame)) == frame


@pytest.mark.parametrize(
    ("labels", "centers", "sizes"),
    [
        (["chair"], [[0, 0, 0]], [[1, 1, 1]]),
        (["cup", "cup"], [[0, 0, 0]] * 2, [[0, 0, 0]] * 2),
        (
            ["door", "chair", "bed"],
            [[0, 0, 0], [2, 0, 0], [4, 0, 0]],
            [[1, 0.1, 2.4], [0.5, 0.5, 0.9], [2, 1, 0.2]],
        ),
        (["table", "stool"], [[0, 0, 0.4], [0, 0, 1.1]], [[1, 1, 0.8], [0.4, 0.4, 0.6]]),
        (
            ["table", "book", "cup", "lamp"],
            [[0, 0, z] for z in (0.4, 0.9, 1.1, 2.4)],
            [[1, 1, 0.8], *[[0.2] * 3] * 3],
        ),
    ],
)
def test_small_typed_scenes_stay_as_they_are(labels, centers, sizes):
    assert read(Frame(), labels, centers, sizes) == Frame()


@pytest.mark.parametrize("name", ["scannet_gt", "scannet_val_proposals"])
def test_real_rooms(shared, name):
    outcomes = Counter()
    for row in read_jsonl(shared / f"data/scenes/{name}.jsonl"):
        columns = [[item[key] for item in row["objects"]] for key in ("label", "center", "size")]
        assert read(Frame(), *columns) == Frame()
        try:
            outcomes[read(Frame("mm", "y"), *columns) == Frame("mm", "y")] += 1
        except InputError:
            outcomes["asked"] += 1
    assert outcomes[False] <= 0.01 * outcomes.total()
    assert outcomes[True] >= 0.8 * outcomes.total()
