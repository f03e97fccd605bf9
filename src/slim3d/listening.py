"""Where the viewer and the server listen, and whose requests they take."""

import ipaddress
import os
import socket
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from slim3d.errors import InputError

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    host: str = LOOPBACK
    port: int = 0  # 0 takes any free one
    names: Collection[str] = ()  # further host names that requests may use

    @property
    def is_loopback(self) -> bool:
        address = _numeric(self.host)
        return self.host == "localhost" or (address is not None and address.is_loopback)

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family, backlog=1024)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
            raise InputError(
                f"Cannot listen on {self.host}, port {self.port}: {reason}. Change --host or --port."
            ) from error
        # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def refusal(self, host: str, origin: str | None) -> str | None:
        """Why a request with these headers is refused, if it is.

        Any web page can make a browser call us: directly, which `origin` betrays, or by pointing a name of
        its own at our address, which `host` does. The port is not checked, since a tunnel may change it.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        address = _numeric(name)
        is_ours = address is not None and (address.is_loopback or not self.is_loopback)
        if not is_ours and name not in {known.lower() for known in ("localhost", self.host, *self.names)}:
            return "This server does not answer to that host name. Start it with --allow-host NAME."
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return "Requests from other origins are refused."
        return None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _numeric(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
