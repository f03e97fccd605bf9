"""The routes."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer

from slim3d.errors import InputError, problems
from slim3d.listening import Address
from slim3d.prompt.question import Kind
from slim3d.scene import ObjectId, Scene, Viewpoint
from slim3d.server.batcher import Batcher, Busy
from slim3d.server.bodies import (
    AnswerReply,
    Health,
    ObjectRequest,
    Problem,
    SceneFile,
    StoredScene,
    TextRequest,
)
from slim3d.server.gate import Gate, check_token, problem
from slim3d.server.store import Store, UnknownScene

if TYPE_CHECKING:
    from socket import socket

    from slim3d.api import SceneModel

_CONNECTIONS = 1024  # beyond those in the queue
_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The request is from another origin, or for another host name.",
    404: "No stored scene has that key.",
    413: "The body is too large.",
    422: "The scene or the question is not valid, or this model cannot take it.",
    503: "The queue is full.",
}


@dataclass(frozen=True)
class Limits:
    scenes: int = 256  # in the store
    objects: int = 500  # in a scene: the mask is dense, so memory grows with the square
    body_bytes: int = 2**20
    queue: int = 256


def create_app(
    model: "SceneModel",
    address: Address | None = None,
    token: str | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    address, limits = address or Address(), limits or Limits()
    check_token(address, token)
    store, batcher = Store(limits.scenes), Batcher(model.answer, limits.queue)
    app = FastAPI(
        title="slim3d",
        summary="Ask a language model about 3D rooms.",
        version=version("slim3d"),
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((InputError, RequestValidationError, UnknownScene, Busy), _explain),
    )
    app.add_middleware(Gate, address, token, limits.body_bytes)
    routes = APIRouter(
        responses={status: {"model": Problem, "description": text} for status, text in _PROBLEMS.items()},
        dependencies=[Depends(HTTPBearer())] if token else [],  # for the description; the gate checks it
    )

    def scene_of(given: SceneFile | str) -> Scene:
        if isinstance(given, str):
            return store.get(given)
        if len(given.objects) > limits.objects:
            raise InputError(
                f"The scene has {len(given.objects):,} objects; this server takes {limits.objects:,}."
            )
        return given.scene()

    async def answer(kind: Kind, body: TextRequest | ObjectRequest) -> Any:
        asked: ObjectId = body.text if isinstance(body, TextRequest) else body.id
        pose = body.viewpoint if isinstance(body, TextRequest) else None
        viewpoint = None if pose is None else Viewpoint(pose.position, pose.forward)
        return await batcher.answer(model.question(kind, scene_of(body.scene), asked, viewpoint))

    @routes.post("/find")
    async def find(body: TextRequest) -> AnswerReply:
        """The one object that fits a description best, even if `found` says that probably none does."""
        return await answer("find", body)

    @routes.post("/find-all")
    async def find_all(body: TextRequest) -> AnswerReply:
        """Every object that fits a description: none, one or several."""
        return await answer("find_all", body)

    @routes.post("/ask")
    async def ask(body: TextRequest) -> AnswerReply:
        """Answer a question about the scene."""
        return await answer("ask", body)

    @routes.post("/describe")
    async def describe(body: ObjectRequest) -> AnswerReply:
        """Describe an object and its place."""
        return await answer("describe", body)

    @routes.post("/scenes", status_code=201)
    async def upload_scene(body: SceneFile) -> StoredScene:
        """Store a scene, to ask about it by its key. In a full store, the longest unused makes way."""
        scene = scene_of(body)
        model.check([model.question("describe", scene, scene.ids[0])])
        key = hashlib.sha256(body.model_dump_json().encode()).hexdigest()[:32]
        store.put(key, scene)
        return StoredScene(scene=key, objects=len(scene))

    @routes.delete("/scenes/{key}", status_code=204)
    async def delete_scene(key: str) -> None:
        """Forget a stored scene."""
        store.remove(key)

    @app.get("/health")
    async def health() -> Health:
        """Answers as soon as the model is loaded, also while it is busy."""
        return Health(
            scenes=len(store),
            waiting=len(batcher.waiting),
            answered=batcher.answered,
            batches=batcher.batches,
        )

    app.include_router(routes)
    return app


def serve(app: FastAPI, listener: "socket", limits: Limits) -> None:
    """Run until interrupted."""
    config = uvicorn.Config(
        app, log_level="warning", ws="none", limit_concurrency=limits.queue + _CONNECTIONS
    )
    uvicorn.Server(config).run([listener])


async def _explain(request: Request, error: Any) -> Response:
    if isinstance(error, Busy):
        return problem(503, str(error), {"Retry-After": "1"})
    if isinstance(error, UnknownScene):
        return problem(404, str(error))
    if "json" not in request.headers.get("content-type", ""):
        return problem(422, "Send JSON, with the header `Content-Type: application/json`.")
    return problem(422, str(error) if isinstance(error, InputError) else problems(error))
