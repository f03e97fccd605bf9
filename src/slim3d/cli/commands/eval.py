from pathlib import Path
from typing import Annotated

from typer import Option

from slim3d.cli.options import Device, Json, KeepTop, TrustCode


def run(
    data: Annotated[Path, Option(help="A data folder.")],
    out: Annotated[Path, Option(help="The folder for predictions and scores. The same command resumes.")],
    model: Annotated[
        str | None,
        Option(help="A model folder, a hub id, or the baseline label-matching. [default: the starter model]"),
    ] = None,
    task: Annotated[
        list[str] | None, Option(help="Repeat it, or use commas, for several. [default: all in the folder]")
    ] = None,
    split: Annotated[str | None, Option(help="[default: val; for nr3d and sr3d, test]")] = None,
    protocol: Annotated[str, Option(help="default, 3d-slim or chat-scene.")] = "default",
    limit: Annotated[int | None, Option(min=1, metavar="N", help="A fixed random sample of N rows.")] = None,
    processes: Annotated[int, Option(min=1, help="Copies of the model, spread over the GPUs.")] = 1,
    meteor: Annotated[bool, Option(help="Add METEOR, where Java is installed.")] = True,
    restart: Annotated[bool, Option("--restart", help="Discard the predictions that are in --out.")] = False,
    keep_top: KeepTop = None,
    device: Device = None,
    trust_code: TrustCode = False,
    json: Json = False,
) -> None:
    """Run a model on benchmarks, and score its answers."""
    from slim3d.evaluation.evaluate import evaluate
    from slim3d.evaluation.workers import Setup
    from slim3d.files import read_text
    from slim3d.metrics.protocol import protocol_named

    evaluate(
        Setup(model, data, device, trust_code, keep_top),
        [name.strip() for names in task or ["all"] for name in names.split(",")],
        out,
        split=split,
        protocol=protocol_named(protocol),
        limit=limit,
        processes=processes,
        meteor=meteor,
        restart=restart,
    )
    print(read_text(out / ("scores.json" if json else "scores.md")), end="")
