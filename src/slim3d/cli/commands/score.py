from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slim3d.cli.options import Json


def run(
    file: Annotated[Path, Argument(help="Predictions of `slim3d eval`, or of the official code.")],
    task: Annotated[
        str, Option(help="scanrefer, multi3dref, scan2cap, scanqa, sqa3d, nr3d, sr3d, generated.")
    ],
    data: Annotated[Path, Option(help="A data folder, or the official code's annotations/.")],
    split: Annotated[str | None, Option(help="[default: the one evaluated, or else as for eval]")] = None,
    protocol: Annotated[str, Option(help="default, 3d-slim or chat-scene.")] = "default",
    meteor: Annotated[
        bool | None,
        Option(help="Add METEOR, for which Java takes seconds to start. [default: with a peer's protocol]"),
    ] = None,
    json: Json = False,
) -> None:
    """Score predictions that already exist."""
    from dataclasses import asdict
    from json import dumps

    from slim3d.errors import InputError
    from slim3d.evaluation.journal import recorded_split
    from slim3d.evaluation.scoring import OBJECTS, check_task, reporting_split, score
    from slim3d.interop.annotations import Annotations
    from slim3d.interop.predictions import is_peers, peer_attempts
    from slim3d.metrics.meteor import Meteor
    from slim3d.metrics.protocol import DEFAULT, protocol_named
    from slim3d.metrics.report import report
    from slim3d.metrics.tables import markdown
    from slim3d.tasks.folder import PROPOSALS, DataFolder
    from slim3d.tasks.prediction import predictions_from_json, read_rows

    check_task(task)
    rules, rows, scene_set = protocol_named(protocol), read_rows(file), PROPOSALS
    if not data.is_dir():
        raise InputError(f"--data must name a folder, which {data} is not.")
    with Meteor() as started:
        java = started if (rules is not DEFAULT if meteor is None else meteor) else None
        if is_peers(rows):
            found = report(task, peer_attempts(task, rows, file, data), rules, java)
        else:
            source = DataFolder(data) if (data / "data.json").exists() else Annotations(data)
            split = split or recorded_split(file, task) or reporting_split(task, source.splits())
            found = score(task, source.examples(task, split), predictions_from_json(rows, file), rules, java)
            if isinstance(source, DataFolder):
                scene_set = source.scene_set_of(task, split) or scene_set
    found.split, found.objects = split, OBJECTS.get(scene_set, scene_set)
    print(dumps(asdict(found), indent=2) if json else markdown([found]).rstrip())
