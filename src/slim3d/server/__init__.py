"""The HTTP API."""

from slim3d.errors import needs_extra

with needs_extra("serve"):
    from slim3d.server.app import Limits, create_app, serve
    from slim3d.server.gate import check_token

__all__ = ["Limits", "check_token", "create_app", "serve"]
