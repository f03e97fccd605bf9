"""A viser server that takes requests from its own page alone."""

from contextlib import redirect_stdout
from http import HTTPStatus
from socket import socket
from typing import Any
from unittest.mock import patch

import viser
import websockets.asyncio.server
from websockets.http11 import Request, Response

from slim3d.errors import InputError
from slim3d.listening import Address


def guarded_server(address: Address, listener: socket) -> viser.ViserServer:
    """viser checks no headers and has no hook for it, so this steps into its one call of `serve`."""
    serve = websockets.asyncio.server.serve

    def guarded_serve(handler: Any, _host: str, _port: int, *, process_request: Any, **options: Any) -> Any:
        def checked(
            connection: websockets.asyncio.server.ServerConnection, request: Request
        ) -> Response | None:
            host, origin = (",".join(request.headers.get_all(name)) for name in ("Host", "Origin"))
            if reason := address.refusal(host, origin or None):
                return connection.respond(HTTPStatus.FORBIDDEN, reason)
            if "?" in request.path:  # with ?websocket=URL, the page would run another server's scripts
                return connection.respond(HTTPStatus.FORBIDDEN, "The viewer's address takes no query.")
            if (response := process_request(connection, request)) is not None:
                response.headers["X-Frame-Options"] = "DENY"
            return response

        return serve(handler, sock=listener, process_request=checked, **options)

    with (
        patch("websockets.asyncio.server.serve", wraps=guarded_serve) as used,
        redirect_stdout(None),
    ):
        server = viser.ViserServer(address.host, 0, verbose=False)
    if not used.called:
        server.stop()
        raise InputError(f"slim3d cannot guard the server of viser {viser.__version__}. Install viser 1.1.")
    return server
