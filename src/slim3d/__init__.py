"""Ask language models about 3D rooms. Names load on first use, so importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slim3d.errors import InputError as InputError
    from slim3d.scene import Scene as Scene
    from slim3d.scene import Viewpoint as Viewpoint

_HOMES = {
    "InputError": "errors",
    "Scene": "scene",
    "Viewpoint": "scene",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slim3d' has no attribute {name!r}")
    return getattr(import_module(f"slim3d.{_HOMES[name]}"), name)
