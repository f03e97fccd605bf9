import os
from typing import Annotated

from typer import Option

from slim3d.cli import options


def run(
    model: options.Model = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            envvar="SLIM3D_TOKEN", help="What clients must send. Prefer the variable: `ps` shows options."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further host name to answer to. Repeatable.")
    ] = None,
    max_scenes: Annotated[int, Option(min=1, help="Stored scenes; the longest unused makes way.")] = 256,
    max_objects: Annotated[int, Option(min=1, help="Objects in a scene.")] = 500,
    max_body: Annotated[int, Option(min=1, metavar="BYTES", help="The size of a request.")] = 2**20,
    max_queue: Annotated[int, Option(min=1, help="Waiting questions; more get a 503 reply.")] = 256,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Answer questions over HTTP."""
    from slim3d.listening import Address, url_of
    from slim3d.progress import note
    from slim3d.server import Limits, check_token, create_app, serve

    address = Address(host, port, allow_host or ())
    limits = Limits(max_scenes, max_objects, max_body, max_queue)
    check_token(address, token)
    # torch keeps a CPU kernel for each of the last 1,024 shapes, and nearly every batch has a new one.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "16")
    with address.listen() as listener:
        from slim3d.api import SceneModel

        app = create_app(SceneModel.load(model, device=device, trust_code=trust_code), address, token, limits)
        print(url_of(listener), flush=True)
        note("The routes are described at /docs and /openapi.json. Ctrl-C stops the server.")
        serve(app, listener, limits)
