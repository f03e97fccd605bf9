from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def run(
    out: Annotated[Path, Option(help="The data folder to make or add to.")],
    tasks: Annotated[
        list[str] | None,
        Argument(
            metavar="TASK...",
            help="scanrefer, multi3dref, scan2cap, scanqa, sqa3d, nr3d, sr3d, obj_align, nr3d_caption, "
            "all (of those), or generated. With none, only the scenes are prepared.",
        ),
    ] = None,
    downloads: Annotated[
        list[Path] | None, Option(help="A folder with the benchmarks' files, in it or below. Repeatable.")
    ] = None,
    scans: Annotated[
        list[Path] | None, Option(help="A folder of ScanNet scans, or a .jsonl of true objects. Repeatable.")
    ] = None,
    proposals: Annotated[
        list[Path] | None, Option(help="Mask3D's export folder, or a .jsonl of proposals. Repeatable.")
    ] = None,
    split: Annotated[list[str] | None, Option(help="Prepare only this split. Repeatable.")] = None,
    max_proposals: Annotated[int, Option(min=1, help="How many of a scan's Mask3D proposals to read.")] = 100,
    duplicate_iou: Annotated[
        float, Option(min=0, help="Mask IoU from which proposals are one object; above 1 keeps all.")
    ] = 0.9,
    keep_dev: Annotated[
        bool, Option("--keep-dev", help="Train on every training room, as the paper does; no dev split.")
    ] = False,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Leave out the rows about scenes that you do not have.")
    ] = False,
    count: Annotated[int, Option(min=1, help="How many training examples to generate.")] = 10_000,
    seed: int = 0,
    workers: Annotated[int | None, Option(min=1, help="Processes for scans. [default: one a core]")] = None,
) -> None:
    """Turn official benchmark files, or generated rooms, into a data folder."""
    import os

    from slim3d.errors import InputError
    from slim3d.tasks.benchmarks.catalog import BENCHMARKS
    from slim3d.tasks.benchmarks.prepare import Sources, prepare
    from slim3d.tasks.folder import DataFolder

    names = list(dict.fromkeys(n for task in tasks or () for n in (BENCHMARKS if task == "all" else [task])))
    known = [*BENCHMARKS, "generated"]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"Unknown task {', '.join(unknown)}. The tasks: {', '.join(known)}.")
    if names != ["generated"]:
        sources = Sources(
            downloads or (),
            scans or (),
            proposals or (),
            split or (),
            max_proposals,
            duplicate_iou,
            keep_dev,
            skip_missing,
            seed,
            workers or os.cpu_count() or 1,
        )
        prepare([name for name in names if name in BENCHMARKS], out, sources)
    if "generated" in names:
        from slim3d.tasks.benchmarks.generated import write_generated

        write_generated(DataFolder.create(out), count, seed)
    print(DataFolder(out).summary())
