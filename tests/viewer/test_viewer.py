import io
import re
from dataclasses import replace
from http.client import HTTPConnection
from socket import create_connection

import browser
import numpy as np
import pytest
import tiny
import viser
from PIL import Image, ImageColor
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from slim3d import Scene, SceneModel, display, geo_mask
from slim3d.listening import Address
from slim3d.scene import Points
from slim3d.tasks.example import Example
from slim3d.tasks.prediction import Prediction
from slim3d.viewer import Viewer, stage
from slim3d.viewer.mistakes import Mistake

MARKUP = "<i id=typed>{1+1}**x**"


def spread_out():
    """Far from the origin, and with no box in front of another."""
    centers = [(5e6 + 2 * x + 0.1 * y, 2.2 * y + 0.03 * x * x, 0.4) for x in range(3) for y in range(3)]
    return Scene.from_arrays(centers, [(0.8, 0.8, 0.8)] * 9, [MARKUP] * 9, ids=range(10, 19))


@pytest.fixture(scope="module")
def model():
    return SceneModel(tiny.network(**tiny.EXTENDED))


@pytest.fixture(scope="module")
def viewer(model):
    viewer = Viewer(model, spread_out())
    yield viewer
    viewer.stop()


def pixels(page, color):
    """Where the canvas has that hue, as (x, y)."""
    picture = np.array(Image.open(io.BytesIO(browser.settled(page))).convert("HSV"), dtype=int)
    picture = picture[:, : int(page.locator("canvas").first.bounding_box()["width"])]
    hue = ImageColor.getcolor(color, "HSV")[0]
    return np.argwhere((np.abs(picture[..., 0] - hue) < 7) & (picture[..., 1] > 128))[:, ::-1]


@pytest.mark.skipif(browser.CHROMIUM is None, reason="chromium is not on PATH")
def test_in_a_browser_the_answer_lights_up_and_a_click_on_it_shows_whom_it_sees(model):
    scene = spread_out()
    wrong = [
        Mistake(
            Example(scene, "find", (text,)),
            Prediction("", "", ""),
            [0],
            np.array([[*scene.centers[8], 1, 1, 1]]),
            "it",
        )
        for text in ("first", MARKUP)
    ]
    answer = model.find(scene, "the chair")
    best = answer.objects[0]
    row = scene.row_of(best.id)
    viewer = Viewer(model, scene, mistakes=wrong)

    def graph(k_min, k_max):
        seen = [
            scene.name(other)
            for other in np.flatnonzero(geo_mask(scene.centers, k_min, k_max)[row])
            if other != row
        ]
        return f"Attends to {len(seen)}: {', '.join(seen)}"

    try:
        with browser.opened(viewer.url, 1000, 900) as page:
            page.get_by_role("button", name="Next").click()
            page.locator("[data-card=mistake]", has_text="2 of 2").get_by_text(MARKUP, exact=True).wait_for()
            assert len(pixels(page, display.TRUTH)) > 50

            page.get_by_role("button", name="Answer").click()
            assert "not empty" in page.inner_text("[data-card=error]")
            browser.ask(page, "the chair")
            assert page.inner_text("[data-match=object]").split("\n") == [
                best.name,
                f"{best.probability:.0%}",
            ]
            assert page.locator("[data-match=candidate]").count() == len(answer.candidates)

            lit = pixels(page, display.ANSWER)
            page.mouse.click(*np.median(lit, axis=0))
            page.get_by_text(graph(2, 10), exact=True).wait_for()
            assert page.get_by_role("combobox", name="Selected").input_value() == best.name

            page.locator(".mantine-NumberInput-input").last.fill("1")
            page.get_by_text(graph(1, 1), exact=True).wait_for()
            described = display.printable(model.describe(scene, best.id).text, 2000)
            assert page.text_content("[data-card=object]").startswith(described)
            assert page.locator("#typed").count() == 0
    finally:
        viewer.stop()


def test_the_page_and_its_websocket_refuse_other_origins_and_host_names(viewer):
    place = viewer.url.removeprefix("http://")
    assert re.fullmatch(r"127\.0\.0\.1:\d+", place)

    def status(path="/", **headers):
        connection = HTTPConnection(place)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as reply:
            return reply.status

    assert [status(), status(Host="other.example"), status("/?websocket=x")] == [200, 403, 403]
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None}
    with connect(f"ws://{place}", origin=viewer.url, **options) as socket:
        assert socket.recv(30)
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{place}", origin="http://other.example", **options)
    with create_connection(place.split(":")) as ours, pytest.raises(InvalidStatus, match="403"):
        connect("ws://other.example", sock=ours, origin="http://other.example", **options)


def test_another_address_points_to_an_ssh_tunnel(cli, monkeypatch):
    monkeypatch.setattr(Address, "listen", lambda _: pytest.fail("it listened"))
    assert "ssh -L 8080:127.0.0.1:8080" in cli("view", "--host", "0.0.0.0").err
    ran = cli("view")
    assert "ssh" not in ran.err
    assert "Name a SCENE" in ran.err


def test_a_click_passes_through_the_ceiling_and_into_a_shelf(viewer):
    boxes = {
        "ceiling": ((0, 0, 3), (9, 9, 0)),
        "floor": ((0, 0, 0), (9, 9, 0)),
        "shelf": ((0, 0, 1.5), (1, 1, 1)),
        "book": ((0, 0, 1.5), (0.2, 0.2, 0.2)),
        "coin": ((0, 0, 0.1), (0.05, 0.05, 0.05)),
        "bench": ((3, 0, 0.5), (2, 0.2, 1)),
    }
    scene = Scene.from_arrays(*zip(*boxes.values(), strict=True), list(boxes), yaws=[0] * 5 + [np.pi / 2])
    shown = stage.Stage(viewer.server, scene)
    picked = [shown.pick((x, y, 9), (0, 0, -1)) for x, y in [(0, 0), (0.4, 0), (3, 0.9), (3.9, 0), (20, 0)]]
    assert [row and scene.labels[row] for row in picked] == ["book", "shelf", "bench", "floor", None]


def test_a_large_scan_is_thinned_cut_open_and_not_sent_again(viewer):
    xyz = np.random.default_rng(0).uniform(0, 3, (stage.MOST_POINTS + 5, 3))
    shown = stage.Stage(viewer.server, replace(tiny.scene(), points=Points(xyz)))
    node = viewer.server.scene.get_handle_by_name
    low, high = node("/room/scan"), node("/room/top/scan")
    assert len(low.points) + len(high.points) == stage.MOST_POINTS
    assert low.points[:, 2].max() <= stage.HEADROOM <= high.points[:, 2].min()
    shown.highlight([display.Mark(0, display.ANSWER, "it")], [1])
    assert node("/room/scan") is low

    stage.Stage(viewer.server, replace(tiny.scene(), points=Points(xyz[:3] / 3, faces=np.array([[0, 1, 2]]))))
    assert isinstance(node("/room/scan"), viser.GlbHandle)
    assert node("/room/top/scan") is None
