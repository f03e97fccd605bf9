"""What a detector would make of a scene."""

from functools import cache

import numpy as np

from slim3d.scene import Scene
from slim3d.tasks.rooms.catalog import categories, category_of, loose_labels


def with_detector_faults(scene: Scene, rng: np.random.Generator) -> tuple[Scene, dict[int, int]]:
    """The detections, with scores, and for each row of `scene` that was not missed the row of its best box.

    Some objects are missed or mislabelled, some have a second, worse box, and some boxes are of nothing.
    Most detectors also repeat a box with their second guess at its label, as Mask3D does.
    """
    shell = np.array([category_of((label or "object").lower()).place == "shell" for label in scene.labels])
    seen = rng.random(len(scene)) > np.where(shell, float(rng.random() < 0.7), 0.06)
    seen[shell.argmin()] = True
    found = np.flatnonzero(seen)
    doubled = rng.choice(found, int(len(found) * rng.uniform(0, 0.5)))
    spurious = rng.choice(found, int(len(found) * rng.uniform(0, 0.4)))
    sources = np.concatenate([found, doubled, spurious])
    grade = np.repeat([0, 1, 2], [len(found), len(doubled), len(spurious)])
    count = len(sources)

    sizes = scene.sizes[sources] * np.exp(
        rng.normal(0, 1, (count, 3)) * np.array([0.05, 0.25, 0.5])[grade, None]
    )
    shifts = rng.normal(0, 1, (count, 3)) * scene.sizes[sources] * np.array([0.025, 0.13, 0.3])[grade, None]
    shifts[grade == 2, :2] += rng.normal(0, 0.7, (len(spurious), 2))
    best = np.zeros(len(scene))
    best[found] = 1 - 0.65 * rng.random(len(found)) ** 2.5
    scores = best[sources] * np.where(grade == 0, 1, rng.uniform(0.01, np.array([1, 0.85, 0.4])[grade]))
    wrong = rng.random(count) < np.where(grade == 0, 0.04 + 0.55 * (1 - scores), 0.6)
    labels = [
        _mistaken(scene.labels[row], rng) if mistaken else scene.labels[row]
        for row, mistaken in zip(sources, wrong, strict=True)
    ]
    colours = (scene.colors[sources] + rng.normal(0, 3, (count, 3))).clip(0, 255)

    repeated = np.flatnonzero((rng.random(count) < np.where(wrong, 0.6, 0.3)) & (rng.random() < 0.7))
    best_boxes = dict(zip(found.tolist(), range(count), strict=False))
    for box in repeated:
        truth, mends = scene.labels[sources[box]], wrong[box] and rng.random() < 0.6
        if mends and grade[box] == 0:
            best_boxes[int(sources[box])] = len(labels)
        labels.append(truth if mends else _mistaken(truth, rng))
    scores = np.concatenate([scores, scores[repeated] * 10 ** -rng.uniform(0.05, 2.2, len(repeated))])

    order = rng.permutation(len(labels))
    boxes, places = np.concatenate([np.arange(count), repeated])[order], order.argsort().tolist()
    detections = Scene(
        f"{scene.scene_id}-detected-{rng.integers(2**32):08x}",
        tuple(range(len(labels))),
        tuple(labels[row] for row in order),
        (scene.centers[sources] + shifts)[boxes],
        sizes[boxes],
        scene.yaws[sources][boxes],
        colours[boxes],
        scores[order],
        scene.frame,
    )
    return detections, {row: places[box] for row, box in best_boxes.items()}


def _mistaken(label: str | None, rng: np.random.Generator) -> str:
    """Mostly a related class, otherwise any that stands in the same kind of place."""
    category = category_of((label or "object").lower())
    related = _related(category.label)
    options = related if related and rng.random() < 0.75 else loose_labels(category.place or None)
    return options[rng.integers(len(options))]


@cache
def _related(label: str) -> list[str]:
    own = category_of(label)
    names = {label, *own.looser}
    return [c.label for c in categories().values() if c is not own and names & {c.label, *c.looser}]
