from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slim3d.cli import options


def run(
    source: Annotated[
        Path, Argument(metavar="SCENE", help="A scene with points or frames, or a data folder.")
    ],
    out: Annotated[
        Path | None, Option(help="The scene to write. [default: SCENE, if slim3d wrote it]")
    ] = None,
    features: Annotated[str, Option(help="Which to make: 3d (Uni3D), 2d (DINOv2) or both.")] = "3d,2d",
    frames: Annotated[
        Path | None,
        Option(help="Posed RGB-D frames; for a data folder, one folder a scene. [default: render]"),
    ] = None,
    scans: Annotated[list[Path] | None, Option(help="For a data folder: its ScanNet scans.")] = None,
    proposals: Annotated[list[Path] | None, Option(help="For a data folder: its Mask3D predictions.")] = None,
    scene_set: Annotated[
        str | None,
        Option("--set", help="For a data folder. [default: proposals with --proposals, else truth]"),
    ] = None,
    uni3d: Annotated[str, Option(help="A Uni3D checkpoint, or the published size: b, l or g.")] = "g",
    dinov2: Annotated[str, Option(help="DINOv2's folder or hub id.")] = "facebook/dinov2-large",
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    device: options.Device = None,
) -> None:
    """Make the paper's features for a scene's objects, or for a data folder's."""
    from slim3d.encoders.extract import Extractor, check_names
    from slim3d.encoders.fill import RawData, fill
    from slim3d.errors import InputError
    from slim3d.model.folder import choose_device
    from slim3d.scene import Scene
    from slim3d.scene.readers.native import check_destination
    from slim3d.tasks.benchmarks.scans import find_predictions, find_scans
    from slim3d.tasks.folder import PROPOSALS, TRUTH, DataFolder

    names = features.lower().replace(",", " ").split()
    check_names(names)
    extractor = Extractor(uni3d, dinov2, str(choose_device(device)))
    if (source / "data.json").is_file():
        folder, scene_set = DataFolder(source), scene_set or (PROPOSALS if proposals else TRUTH)
        if out is not None or not scans:
            raise InputError(
                "A data folder is filled in place, from its scans: give --scans DIR and no --out."
            )
        if scene_set not in folder.scene_sets():
            raise InputError(
                f"{source} has no set {scene_set!r}. Its sets: {', '.join(folder.scene_sets())}."
            )
        predictions = None if scene_set == TRUTH else find_predictions(proposals or [])
        done = fill(folder, scene_set, RawData(find_scans(scans), predictions, frames), extractor, names)
        print(f"{source}: encoded {done:,} scenes of the set {scene_set!r}")
        return
    scene = Scene.load(source, scene_id=scene_id, units=units, up=up)
    # Only a file that came with points is one of ours, which can be written again without loss.
    if out is None and (source.suffix.lower() != ".json" or scene.points is None):
        if scene.points is not None or frames is not None:
            raise InputError(f"Give --out NAME.json for the scene with features; {source} is left as it is.")
    else:
        check_destination(out or source)
    scene = extractor.encode(scene, names, frames)
    scene.save(out or source)
    print(f"{out or source}: " + ", ".join(f"{name} {list(scene.features[name].shape)}" for name in names))
