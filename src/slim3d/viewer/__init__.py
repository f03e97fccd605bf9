"""The browser viewer."""

from slim3d.errors import needs_extra

with needs_extra("view"):
    from slim3d.viewer.mistakes import read_mistakes
    from slim3d.viewer.page import Viewer

__all__ = ["Viewer", "read_mistakes"]
