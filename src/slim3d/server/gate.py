"""The checks that come before a request is parsed: host name, origin, token and size."""

import json
import re
import secrets
from collections.abc import Mapping

from fastapi import HTTPException, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slim3d.errors import InputError
from slim3d.listening import Address

_NO_TOKEN_NEEDED = ("/health", "/openapi.json", "/docs")


def check_token(address: Address, token: str | None) -> None:
    if (token is not None or not address.is_loopback) and not re.fullmatch(r"[!-~]{16,}", token or ""):
        need = "The token must be" if token else f"Serving on {address.host} needs a token in SLIM3D_TOKEN:"
        raise InputError(
            f"{need} 16 or more ASCII characters without spaces, as from `openssl rand -hex 16`."
        )


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Escaped to ASCII, since `detail` may quote input that UTF-8 cannot hold."""
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


class Gate:
    def __init__(self, app: ASGIApp, address: Address, token: str | None, body_bytes: int) -> None:
        self.app, self.address, self.token, self.body_bytes = app, address, token, body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.body_bytes:
                raise HTTPException(413, f"The body is over the limit of {self.body_bytes:,} bytes.")
            return message

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, counted, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if reason := self.address.refusal(headers.get("host", ""), headers.get("origin")):
            return problem(403, reason)
        if self.token is None or scope["path"] in _NO_TOKEN_NEEDED:
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), self.token.encode()):
            return None
        return problem(401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
