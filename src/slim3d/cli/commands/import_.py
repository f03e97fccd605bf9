from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def run(
    source: Annotated[Path, Argument(help="An annotations/ folder, or a ckpt_*.pth file.")],
    out: Annotated[Path, Option(help="The data folder or model folder to write.")],
    llm: Annotated[str | None, Option(help="For a checkpoint: its base language model.")] = None,
    prompts: Annotated[Path | None, Option(help="For a checkpoint: the release's prompts/ folder.")] = None,
    all_proposals: Annotated[
        bool, Option("--all-proposals", help="Take Chat-Scene's files, not 3D-SLIM's de-duplicated ones.")
    ] = False,
) -> None:
    """Convert the files of 3D-SLIM, Chat-Scene or 3DGraphLLM."""
    from slim3d.errors import InputError

    if source.is_dir():
        from slim3d.interop.annotations import import_annotations

        print(import_annotations(source, out, all_proposals).summary())
    elif source.is_file():
        from slim3d.interop.checkpoint import import_checkpoint

        import_checkpoint(source, out, llm, prompts)
        print(out)
    else:
        raise InputError(f"{source} does not exist.")
