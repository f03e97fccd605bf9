from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slim3d.cli.options import Device, Units, Up


def run(
    source: Annotated[
        Path, Argument(help="A coloured mesh or point cloud, or a folder of posed RGB-D frames.")
    ],
    out: Annotated[
        Path | None, Option(help="The scene to write. [default: SOURCE's name, with .json]")
    ] = None,
    detector: Annotated[
        str | None, Option(help="An object detector's folder or hub id. [default: facebook/detr-resnet-50]")
    ] = None,
    views: Annotated[
        int | None, Option(help="How many views to use. [default: 120 frames, or 5 a square metre of floor]")
    ] = None,
    min_score: Annotated[float, Option(min=0.01, max=1, help="Leave out objects that score less.")] = 0.25,
    units: Units = None,
    scale: Annotated[
        float | None, Option(help="Metres in one of the file's units, in place of --units.")
    ] = None,
    up: Up = None,
    device: Device = None,
) -> None:
    """Find the objects in a raw scan, and write them as a scene."""
    from collections import Counter

    from slim3d.errors import InputError
    from slim3d.progress import note
    from slim3d.scan.pipeline import find_objects
    from slim3d.scan.source import open_source
    from slim3d.scene.readers.native import check_destination

    if units is not None and scale is not None:
        raise InputError("Give --units or --scale, not both.")
    name = source.resolve().stem
    named, out = out is not None, out or Path(f"{name}.json")
    if out.exists() and not named:
        raise InputError(f"{out} exists already. Name it with --out to replace it, or name another file.")
    check_destination(out)
    opened = open_source(source, views, units if scale is None else scale, up)

    from slim3d.model.folder import choose_device
    from slim3d.scan.detector import DEFAULT_DETECTOR, Detector

    network = Detector(detector or DEFAULT_DETECTOR, str(choose_device(device)))
    note(f"Looking for {len(network.classes)} classes in {opened.count} views of {source}.")
    scene = find_objects(opened, network, name, min_score)
    scene.save(out)
    if opened.frame is None:
        note(
            'The scan was levelled or scaled: the scene is in metres with z up, and "from_scan" leads there.'
        )
    found = ", ".join(f"{count} {label}" for label, count in Counter(scene.labels).most_common())
    print(f"{out}: {found}")
