"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SceneFile = Annotated[Path, Argument(metavar="SCENE", help="A scene, in any supported format.")]
SceneId = Annotated[str | None, Option(help="Which scene, of a file that holds many.")]
Units = Annotated[str | None, Option(help="The file's units: m, cm, mm, in or ft.")]
Up = Annotated[str | None, Option(help="The file's up axis: z or y.")]
KeepTop = Annotated[int | None, Option(metavar="N", help="Use only the N objects with the highest scores.")]
Model = Annotated[str | None, Option(help="A model folder or hub id. [default: the starter model]")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1, ... [default: a GPU if there is one]")]
TrustCode = Annotated[bool, Option("--trust-code", help="Run the mask function that the model names.")]
Pose = Annotated[
    str | None,
    Option(metavar="X,Y,Z,FX,FY,FZ", help="Your position and the way you face, in the file's coordinates."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting of the recipe.")
]
