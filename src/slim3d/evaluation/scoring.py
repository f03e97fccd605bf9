"""Scoring our predictions against the examples that they answer."""

from collections.abc import Collection, Sequence
from functools import cache

from slim3d.errors import InputError
from slim3d.metrics.attempt import Attempt, Named
from slim3d.metrics.meteor import Meteor
from slim3d.metrics.protocol import DEFAULT, Protocol
from slim3d.metrics.report import SCORINGS, Report, report
from slim3d.scene import ObjectId, Scene
from slim3d.scene.boxes import aligned_boxes
from slim3d.tasks.example import Example, mentions
from slim3d.tasks.folder import PROPOSALS, TRUTH
from slim3d.tasks.prediction import Prediction, paired

TASKS = (*SCORINGS, "generated")
OBJECTS = {TRUTH: "true boxes and labels", PROPOSALS: "a detector's proposals"}


def check_task(task: str) -> None:
    if task not in TASKS:
        raise InputError(f"There are no scores for a task {task!r}. The tasks: {', '.join(TASKS)}.")


def reporting_split(task: str, present: Collection[tuple[str, str]] = ()) -> str:
    """The split whose scores papers give, unless only the other is `present`."""
    usual, other = ("test", "val") if task in ("nr3d", "sr3d") else ("val", "test")
    return other if (task, other) in present and (task, usual) not in present else usual


def has_answers(task: str, examples: Sequence[Example]) -> bool:
    """False of a test server's split, and of a training split without references."""
    return task == "generated" or all(e.truth.keys() & {"boxes", "references"} for e in examples)


def score(
    task: str,
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    protocol: Protocol = DEFAULT,
    meteor: Meteor | None = None,
) -> Report:
    """The report on `predictions`, which may come in any order and cover only some of the examples."""
    check_task(task)
    if not has_answers(task, examples):
        raise InputError(f"This split of {task} has no answers to score by; see `slim3d submit`.")
    pairs = dict(paired(examples, predictions))
    rest = [example for example in examples if example not in pairs]
    if all(example.truth.get("missed") for example in rest):
        pairs, rest = pairs | {e: Prediction(e.key, e.scene.scene_id, "") for e in rest}, []
    if not pairs:
        raise InputError(f"There are no {task} rows to score.")
    if task == "generated":
        from slim3d.evaluation.generated import score as by_family

        found = Report(task, protocol.name, len(pairs), dict(by_family([*pairs], [*pairs.values()])))
    else:
        found = report(task, attempts([*pairs], [*pairs.values()]), protocol, meteor)
    if rest:
        found.notes.append(f"Only {len(pairs):,} of the {len(examples):,} rows have a prediction.")
    return found


def attempts(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Attempt]:
    @cache
    def objects(scene: Scene) -> dict[str, Named]:
        return {str(one.id): one for one in map(Named, scene.ids, aligned_boxes(scene), scene.labels)}

    def attempt(example: Example, prediction: Prediction) -> Attempt:
        def lookup(object_id: ObjectId | None) -> Named | None:
            return None if object_id is None else objects(example.scene).get(str(object_id))

        subjects = [lookup(example.scene.ids[row]) for row in mentions(example.text)]
        return Attempt(
            example.scene.scene_id,
            prediction.text,
            example.truth,
            named=[lookup(object_id) for object_id in prediction.objects],
            subject=next(iter(subjects), None),
            first=lookup(0),
            probability=prediction.probability,
        )

    return [attempt(example, prediction) for example, prediction in zip(examples, predictions, strict=True)]
