from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def run(
    file: Annotated[Path, Argument(help="Predictions of `slim3d eval` on a test split.")],
    task: Annotated[str, Option(help="scanrefer, scan2cap or scanqa.")],
    data: Annotated[Path, Option(help="The data folder that was evaluated.")],
    out: Annotated[Path, Option(help="The file to upload: .zip, or for scanqa .json.")],
    split: Annotated[str | None, Option(help="[default: the one evaluated, or else test]")] = None,
    min_score: Annotated[
        float, Option(help="For scan2cap, the least score of a proposal that is sent.")
    ] = 0.75,
) -> None:
    """Write a test server's file."""
    from slim3d.evaluation.journal import recorded_split
    from slim3d.interop.submissions import write_submission
    from slim3d.tasks.folder import DataFolder
    from slim3d.tasks.prediction import predictions_from_json, read_rows

    predictions = predictions_from_json(read_rows(file), file)
    examples = DataFolder(data).examples(task, split or recorded_split(file, task) or "test")
    write_submission(task, examples, predictions, out, min_score)
    print(out)
