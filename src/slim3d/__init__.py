"""Ask language models about 3D rooms. Names load on first use, so importing this is instant."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slim3d.answers import Answer as Answer
    from slim3d.api import SceneModel as SceneModel
    from slim3d.errors import InputError as InputError
    from slim3d.masks.spans import geo_mask as geo_mask
    from slim3d.masks.spans import slim_mask as slim_mask
    from slim3d.model.generate import generate as generate
    from slim3d.scene import Scene as Scene
    from slim3d.scene import Viewpoint as Viewpoint

SAMPLE_ROOM = Path(__file__).parent / "starter" / "room.json"  # a generated living room

_HOMES = {
    "Answer": "answers",
    "InputError": "errors",
    "Scene": "scene",
    "SceneModel": "api",
    "Viewpoint": "scene",
    "generate": "model.generate",
    "geo_mask": "masks.spans",
    "slim_mask": "masks.spans",
}
__all__ = ["SAMPLE_ROOM", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slim3d' has no attribute {name!r}")
    return getattr(import_module(f"slim3d.{_HOMES[name]}"), name)
