import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
import tiny
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slim3d import InputError, Scene, SceneModel, Viewpoint
from slim3d.listening import Address
from slim3d.server import Limits, create_app

SCENE = tiny.scene()
ROOM = SCENE.to_json()
TOKEN = "0123456789abcdef"
JSON = {"Content-Type": "application/json"}
MODEL = SceneModel(tiny.network(**tiny.EXTENDED))


def connect(model=MODEL, **options):
    return TestClient(create_app(model, **options), "http://127.0.0.1")


def plain(answer):
    return json.loads(json.dumps(answer.to_json()))


@pytest.fixture(scope="module")
def client():
    with connect(limits=Limits(scenes=2, objects=10, body_bytes=5000)) as client:
        yield client


@pytest.mark.parametrize("kind", ["find", "find_all", "ask", "describe"])
def test_inline_and_stored_scenes_get_the_answer_of_python(client, kind):
    asked = {"id": 3} if kind == "describe" else {"text": "the chair"}
    expected = plain(getattr(MODEL, kind)(SCENE, *asked.values()))
    for scene in (ROOM, client.post("/scenes", json=ROOM).json()["scene"]):
        assert client.post("/" + kind.replace("_", "-"), json={"scene": scene, **asked}).json() == expected


def test_units_axes_and_viewpoint_are_the_clients_own(client):
    scene = Scene.from_arrays(SCENE.centers * 100, SCENE.sizes * 100, SCENE.labels, units="cm", up="y")
    pose = {"position": (100, 0, 50), "forward": (0, 0, 1)}
    reply = client.post(
        "/find", json={"scene": scene.to_json(own_frame=True), "text": "it", "viewpoint": pose}
    )
    assert reply.json() == plain(MODEL.find(scene, "it", viewpoint=Viewpoint(**pose)))
    assert reply.json() != plain(MODEL.find(scene, "it"))


def test_a_model_that_needs_features_gets_them_inline():
    model = SceneModel(tiny.network(objects=tiny.PAPER))
    features = {name: values.tolist() for name, values in SCENE.features.items()}
    with connect(model) as client:
        assert "needs 3d features" in client.post("/scenes", json=ROOM).json()["detail"]
        reply = client.post("/find", json={"scene": ROOM | {"features": features}, "text": "it"})
    assert reply.json() == plain(model.find(SCENE, "it"))


def test_the_longest_unused_scene_makes_way(client):
    def upload(seed):
        return client.post("/scenes", json=tiny.scene(seed=seed).to_json()).json()["scene"]

    def status(key):
        return client.post("/find", json={"scene": key, "text": "it"}).status_code

    first, second = upload(1), upload(2)
    status(first)
    third = upload(3)
    assert [status(key) for key in (first, second, third)] == [200, 404, 200]
    assert [client.delete(f"/scenes/{first}").status_code for _ in range(2)] == [204, 404]
    assert client.get("/health").json()["scenes"] == 1


def test_a_path_is_never_read(client, tmp_path):
    (tmp_path / "room.json").write_text(json.dumps(ROOM))
    reply = client.post("/find", json={"scene": str(tmp_path / "room.json"), "text": "it"})
    assert reply.status_code == 404


def with_box(**changes):
    return {"scene": {"objects": [ROOM["objects"][0] | changes]}}


@pytest.mark.parametrize(
    ("changes", "status", "message"),
    [
        ({"text": " "}, 422, "not empty"),
        ({"text": "a" * 1001}, 422, "text: String should have at most 1000"),
        ({"text": "\ud800"}, 422, "text"),
        ({"txet": "it"}, 422, "txet"),
        ({"viewpoint": {"position": [0, 0, 0], "forward": [0, 0, 1]}}, 422, "no horizontal part"),
        (with_box(size=[1, 1, -1]), 422, "negative size"),
        (with_box(center=[0, 0, float("nan")]), 422, "center"),
        (with_box(center=[0, 0, 1e300]), 422, "center"),
        ({"scene": ROOM | {"features": {"3d": [[1], [1, 2]]}}}, 422, "same length"),
        ({"scene": tiny.scene(11).to_json()}, 422, "this server takes 10"),
        ({"text": "a" * 5000}, 413, "limit of 5,000 bytes"),
    ],
)
def test_bad_requests_get_a_clear_reply(client, changes, status, message):
    reply = client.post("/find", content=json.dumps({"scene": ROOM, "text": "it"} | changes), headers=JSON)
    assert reply.status_code == status
    assert message in reply.json()["detail"]


def test_a_missing_content_type_is_named(client):
    assert "Content-Type" in client.post("/scenes", content=json.dumps(ROOM)).json()["detail"]


def test_a_body_that_states_no_length_is_bounded_too(client):
    assert client.post("/scenes", content=iter([b" " * 3000] * 2), headers=JSON).status_code == 413


@pytest.mark.parametrize("headers", [{"Origin": "http://other.example"}, {"Host": "other.example"}])
def test_other_origins_and_host_names_are_refused(client, headers):
    assert client.post("/scenes", json=ROOM, headers=headers).status_code == 403


def test_other_addresses_demand_a_token(cli, monkeypatch):
    monkeypatch.delenv("SLIM3D_TOKEN", raising=False)
    monkeypatch.setattr(Address, "listen", lambda _: pytest.fail("it listened"))
    assert "needs a token" in cli("serve", "--host", "0.0.0.0").err
    with pytest.raises(InputError, match="16 or more"):
        create_app(MODEL, Address("0.0.0.0"), "short")
    with connect(address=Address("0.0.0.0"), token=TOKEN) as client:
        sent = [{}, {"Authorization": f"Bearer {TOKEN}0"}, {"Authorization": f"Bearer {TOKEN}"}]
        assert [client.post("/scenes", json=ROOM, headers=h).status_code for h in sent] == [401, 401, 201]
        assert client.get("/health").status_code == 200


def test_waiting_questions_share_a_batch_and_neither_a_bad_one_nor_a_full_queue_spoils_it():
    started, release, sizes = threading.Event(), threading.Event(), []

    class Held(SceneModel):
        def answer(self, questions):
            sizes.append(len(questions))
            started.set()
            release.wait(60)
            return super().answer(questions)

    upward = {"viewpoint": {"position": [0, 0, 0], "forward": [0, 0, 1]}}  # refused inside the model
    with connect(Held(MODEL.network), limits=Limits(queue=4)) as client, ThreadPoolExecutor(5) as pool:

        def post(text, **more):
            return client.post("/find", json={"scene": ROOM, "text": text, **more})

        good = [pool.submit(post, tiny.TEXTS[0])]
        assert started.wait(60)
        good += [pool.submit(post, text) for text in tiny.TEXTS[1:]]
        bad = pool.submit(post, "it", **upward)
        for _ in range(3000):
            if client.get("/health").json()["waiting"] == 4:
                break
            time.sleep(0.01)
        refused = post("one too many")
        release.set()
        replies = [future.result().json()["objects"][0] for future in good]
        assert bad.result().status_code == 422
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert sizes[:2] == [1, 4]
    for reply, alone in zip(
        replies, (MODEL.find(SCENE, text).objects[0] for text in tiny.TEXTS), strict=True
    ):
        assert (reply["id"], reply["probability"]) == (alone.id, pytest.approx(alone.probability, rel=1e-4))


SCHEMA = schemathesis.openapi.from_asgi("/openapi.json", create_app(MODEL, Address(names=["testserver"])))


# Schemathesis' own `parametrize` gives all routes one test id, and then xdist runs only the first.
@pytest.mark.parametrize(
    "route", [found.ok() for found in SCHEMA.get_all_operations()], ids=lambda r: r.label
)
@given(data=st.data())
@settings(suppress_health_check=list(HealthCheck))
def test_schemathesis_finds_no_server_error(route, data):
    modes = schemathesis.GenerationMode if route.body else [schemathesis.GenerationMode.POSITIVE]
    case = data.draw(st.one_of([route.as_strategy(generation_mode=mode) for mode in modes]))
    checks = schemathesis.checks
    reply = case.call_and_validate(checks=[checks.not_a_server_error])
    assert reply.status_code != 403  # which would mean that no route was reached
