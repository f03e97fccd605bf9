from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slim3d.cli import options


def run(
    study: Annotated[str, Argument(help="A TOML file, or a packaged study, such as table3-small.")],
    data: Annotated[Path, Option(help="A data folder.")],
    out: Annotated[Path, Option(help="Studies with one folder share the runs that are equal.")] = Path(
        "runs/studies"
    ),
    overrides: options.Overrides = None,
    jobs: Annotated[int, Option(min=1, help="Runs at a time, spread over the cores or GPUs.")] = 1,
    device: options.Device = None,
) -> None:
    """Train and score a study's variants, and print its table. The same command again resumes."""
    from slim3d.ablation.run import ablate
    from slim3d.files import read_text

    print(read_text(ablate(study, data, out, overrides or (), jobs, device)), end="")
