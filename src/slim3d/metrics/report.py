"""Which scores each task has, and the report that holds them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from slim3d.errors import InputError
from slim3d.metrics import grounding, language
from slim3d.metrics.attempt import Attempt
from slim3d.metrics.language import Corpus
from slim3d.metrics.measure import Measure
from slim3d.metrics.meteor import Meteor, MeteorUnavailable
from slim3d.metrics.protocol import DEFAULT, Protocol
from slim3d.tasks.benchmarks.questions import SQA3D_TYPES


@dataclass(frozen=True)
class Scoring:
    title: str
    measure: Callable[[Sequence[Attempt], Protocol], Mapping[str, Measure | Corpus]]
    headline: Sequence[str]  # the columns of the paper's Table 1
    subsets: Sequence[str] = ()


_REFERIT3D = ("easy", "hard", "view-dependent", "view-independent", "official")
SCORINGS = {
    "scanrefer": Scoring("ScanRefer", grounding.scanrefer, ("Acc@0.25", "Acc@0.5"), ("unique", "multiple")),
    "multi3dref": Scoring(
        "Multi3DRefer",
        grounding.multi3dref,
        ("F1@0.25", "F1@0.5"),
        ("zt_w_d", "zt_wo_d", "st_w_d", "st_wo_d", "mt"),
    ),
    "scan2cap": Scoring("Scan2Cap", language.scan2cap, ("CIDEr@0.5", "BLEU-4@0.5")),
    "scanqa": Scoring("ScanQA", language.scanqa, ("CIDEr", "BLEU-4")),
    "sqa3d": Scoring("SQA3D", language.sqa3d, ("EM", "EM-R"), SQA3D_TYPES),
    "nr3d": Scoring("Nr3D", grounding.referit3d, ("Acc",), _REFERIT3D),
    "sr3d": Scoring("Sr3D", grounding.referit3d, ("Acc",), _REFERIT3D),
}


@dataclass
class Report:
    task: str
    protocol: str
    rows: int
    # Fractions. A subset's are named "SUBSET METRIC", and are None if it has no rows.
    scores: dict[str, float | None]
    subsets: dict[str, int] = field(default_factory=dict)  # their sizes
    intervals: dict[str, tuple[float, float] | None] = field(default_factory=dict)  # of the headline scores
    split: str | None = None
    objects: str | None = None  # what the model was shown
    notes: list[str] = field(default_factory=list)


def report(
    task: str, attempts: Sequence[Attempt], protocol: Protocol = DEFAULT, meteor: Meteor | None = None
) -> Report:
    scoring, notes = SCORINGS[task], []
    if missed := sum(bool(attempt.truth.get("missed")) for attempt in attempts):
        fate = "are left out, which raises the scores" if protocol.drops_missed else "count as empty captions"
        notes.append(f"Described objects that no proposal claims ({missed:,}) {fate}.")
        attempts = [a for a in attempts if not (protocol.drops_missed and a.truth.get("missed"))]
    if not attempts:
        raise InputError(f"There are no {task} rows to score.")
    found = scoring.measure(attempts, protocol)
    measures = {name: measure for name, measure in found.items() if isinstance(measure, Measure)}
    scores = {name: measure.value() for name, measure in measures.items()}
    try:
        for name, corpus in found.items():
            if isinstance(corpus, Corpus):
                if meteor is None:
                    raise MeteorUnavailable("--meteor adds it, with Java")
                scores[name] = meteor.score(corpus.answers, corpus.references)
    except MeteorUnavailable as reason:
        notes.append(f"METEOR is left out: {reason}.")

    belongs, sizes = [attempt.truth.get("subsets", ()) for attempt in attempts], {}
    for subset in dict.fromkeys([*scoring.subsets, *sorted(set().union(*belongs))]):
        rows = np.array([subset in own for own in belongs])
        sizes[subset] = int(rows.sum())
        scores |= {f"{subset} {name}": m.value(rows) for name, m in measures.items() if m.by_subset}
    scene_ids = [attempt.scene_id for attempt in attempts]
    intervals = {name: measures[name].interval(scene_ids) for name in scoring.headline}
    return Report(task, protocol.name, len(attempts), scores, sizes, intervals, notes=notes)
