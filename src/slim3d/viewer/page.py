"""The page: its controls, and what each one does."""

from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np

from slim3d import display
from slim3d.display import Mark, printable, spelt
from slim3d.errors import InputError
from slim3d.explanation import object_graph
from slim3d.listening import Address, url_of
from slim3d.prompt.question import Kind
from slim3d.scene import Scene, Viewpoint
from slim3d.viewer.cards import answer_card, aside, card, line
from slim3d.viewer.guarded import guarded_server
from slim3d.viewer.stage import HEADROOM, Stage

if TYPE_CHECKING:
    from slim3d.api import SceneModel
    from slim3d.viewer.mistakes import Mistake

_KINDS: dict[str, Kind] = {"Find one object": "find", "Find all that fit": "find_all", "Ask": "ask"}
_NOTHING = "(click one)"


class Viewer:
    """Serves the page at `url`, from another thread, until `stop`. All browsers see the same state."""

    def __init__(
        self,
        model: "SceneModel",
        scene: Scene,
        *,
        viewpoint: Viewpoint | None = None,
        mistakes: Sequence["Mistake"] = (),
        address: Address | None = None,
    ) -> None:
        self.model, self.viewpoint, self.mistakes = model, viewpoint, mistakes
        address = address or Address()
        listener = address.listen()
        self.url, self.server = url_of(listener), guarded_server(address, listener)
        self._lock = RLock()  # viser calls back from many threads
        self._selected: int | None = None
        self._description = ""
        self._place = 0  # among the mistakes

        gui = self.server.gui
        gui.configure_theme(
            control_width="large",
            show_logo=False,
            show_share_button=False,
            brand_color=(0, 114, 178),
        )
        gui.set_panel_label("slim3d")
        gui.main_panel.dock_right()
        self.server.scene.configure_default_lights(cast_shadow=False)
        if mistakes:
            self._add_mistakes()
        self._add_question()
        self._add_object()
        self._labels = gui.add_checkbox("Labels", True)
        self._top = gui.add_checkbox(f"Above {HEADROOM} m", False)
        for checkbox in (self._labels, self._top):
            checkbox.on_update(self._handler(self._show_layers, self._object_card))
        self._set_scene(scene)
        self.server.scene.on_click()(self._clicked)
        if mistakes:
            self.show_mistake(0)

    def stop(self) -> None:
        with redirect_stdout(None):  # viser announces it
            self.server.stop()

    def ask(self, kind: Kind, text: str) -> None:
        scene = self.stage.scene
        self._deselect()
        self.stage.highlight(())
        self._answer_card.content = card("waiting", aside("Thinking…"))
        (answer,) = self.model.answer([self.model.question(kind, scene, text, self.viewpoint)])
        self.stage.highlight(display.answer_marks(scene, answer), viewpoint=self.viewpoint)
        self._answer_card.content = answer_card(text, answer)

    def select(self, row: int | None) -> None:
        """Describe an object and draw whom it sees; with None, clear the room."""
        self._deselect()
        if row is None:
            self.stage.highlight(())
            return
        scene = self.stage.scene
        self._selected, self._object.value, self._description = row, self._object.options[row + 1], "…"
        self._draw_graph()
        self._description = self.model.describe(scene, scene.ids[row]).text
        self._draw_graph()

    def show_mistake(self, place: int) -> None:
        self._place = place % len(self.mistakes)
        example, prediction, rows, boxes, truth = self.mistakes[self._place]
        scene = example.scene
        if scene is not self.stage.scene:
            self._set_scene(scene)
        self._deselect()
        marks = [Mark(row, display.ANSWER, printable(scene.name(row))) for row in rows]
        self.stage.highlight(marks, viewpoint=example.viewpoint)
        self.stage.add_truth(boxes)
        said = (
            ", ".join(map(scene.name, rows)) if rows and example.kind.startswith("find") else prediction.text
        )
        self._mistake_card.content = card(
            "mistake",
            aside(f"{self._place + 1:,} of {len(self.mistakes):,} · {scene.scene_id} · {example.key}"),
            line(spelt(example.text, scene), bold=True),
            line(f"Truth: {truth}", display.TRUTH),
            line(f"Prediction: {said}{display.percent(prediction.probability)}", display.ANSWER),
        )

    def _add_mistakes(self) -> None:
        gui = self.server.gui
        with gui.add_folder("Mistakes"):
            buttons = gui.add_button_group("Step", ("Previous", "Next"))
            self._mistake_card = gui.add_html("")

        def step() -> None:
            self.show_mistake(self._place + (1 if buttons.value == "Next" else -1))

        buttons.on_click(self._handler(step, self._mistake_card))

    def _add_question(self) -> None:
        gui = self.server.gui
        with gui.add_form("Question") as form:
            kind, text = gui.add_dropdown("Task", tuple(_KINDS)), gui.add_text("Text", "")
            gui.add_button("Answer").on_click(lambda _: form.submit())
            self._answer_card = gui.add_html("")
        form.on_submit(self._handler(lambda: self.ask(_KINDS[kind.value], text.value), self._answer_card))

    def _add_object(self) -> None:
        gui, mask = self.server.gui, self.model.network.config.mask
        with gui.add_folder("Object"):
            self._object: Any = gui.add_dropdown("Selected", [_NOTHING])
            self._k_min, self._k_max = (
                gui.add_slider(name, 0, max(20, mask.k_max), 1, value, visible=mask.objects == "geo")
                for name, value in (("k_min", mask.k_min), ("k_max", mask.k_max))
            )
            self._object_card = gui.add_html("")

        def choose() -> None:
            place = self._object.options.index(self._object.value)
            self.select(place - 1 if place else None)

        def slide(other: Any, keep_in_order: Callable[[int, int], int]) -> None:
            other.value = keep_in_order(self._k_min.value, self._k_max.value)
            self._draw_graph()

        for control, action in (
            (self._object, choose),
            (self._k_min, partial(slide, self._k_max, max)),
            (self._k_max, partial(slide, self._k_min, min)),
        ):
            control.on_update(self._handler(action, self._object_card, users_only=True))

    def _handler(
        self, action: Callable[[], None], output: Any, users_only: bool = False
    ) -> Callable[[Any], None]:
        """Run one action at a time, and show bad input in the panel. Our own changes also raise events."""

        def handle(event: Any) -> None:
            if users_only and event.client is None:
                return
            with self._lock:
                try:
                    action()
                except InputError as error:
                    output.content = card("error", line(str(error), "#c92a2a"))

        return handle

    def _clicked(self, event: Any) -> None:
        def select() -> None:
            self.select(self.stage.pick(event.ray_origin, event.ray_direction))

        self._handler(select, self._object_card)(event)

    def _set_scene(self, scene: Scene) -> None:
        self.stage = Stage(self.server, scene)
        names = (f"{printable(o.label or 'object')} [{o.id}]" for o in scene.objects)
        self._object.options = [_NOTHING, *names]
        self._answer_card.content = ""
        self._top.visible = scene.points is not None
        self._show_layers()

    def _show_layers(self) -> None:
        self.stage.labels.visible, self.stage.top.visible = self._labels.value, self._top.value

    def _deselect(self) -> None:
        self._selected, self._object.value, self._object_card.content = None, _NOTHING, ""

    def _draw_graph(self) -> None:
        if (row := self._selected) is None:
            return
        scene, own = self.stage.scene, self.model.network.config.mask
        mask = own.model_copy(update={"k_min": self._k_min.value, "k_max": self._k_max.value})
        sees = object_graph(self.model.network, scene, mask)[row]
        seen = [other for other in np.flatnonzero(sees).tolist() if other != row]
        self.stage.highlight([Mark(row, display.SELECTED, printable(scene.name(row)))], seen)
        self._object_card.content = card(
            "object",
            line(self._description, bold=True),
            line(
                f"Attends to {len(seen)}: {', '.join(map(scene.name, seen)) or 'only itself'}",
                display.SELECTED,
            ),
            aside(f"{own.global_heads:.0%} of the heads see all objects.") if own.global_heads else "",
            aside(f"The model still answers with {own.k_min} and {own.k_max}.") if mask != own else "",
        )
