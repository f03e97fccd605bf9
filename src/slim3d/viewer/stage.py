"""The 3D half of the page. The scan is sent once; a question changes only a few small nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh
import viser
from numpy.typing import ArrayLike

from slim3d import display
from slim3d.display import Mark, printable
from slim3d.scene import Points, Scene, Viewpoint
from slim3d.scene.boxes import turned

MOST_POINTS = 1_000_000
_MOST_LABELS = 150
HEADROOM = 2.2  # metres above the floor, where a scan is cut open
_EDGES = np.array(
    [(a + up, (a + 1) % 4 + up) for up in (0, 4) for a in range(4)] + [(a, a + 4) for a in range(4)]
)
_SIDES = [(3, 2, 1, 0), (4, 5, 6, 7), *((a, (a + 1) % 4, (a + 1) % 4 + 4, a + 4) for a in range(4))]
_FACES = np.array([face for a, b, c, d in _SIDES for face in ((a, b, c), (a, c, d))])


class Stage:
    """Draws about the middle of the room's floor, since the browser's floats cannot hold map coordinates."""

    def __init__(self, server: viser.ViserServer, scene: Scene) -> None:
        self.server, self.scene, self._nodes = server, scene, server.scene
        corners = display.corners(scene.centers, scene.sizes, scene.yaws)
        low, high = corners.min((0, 1)), corners.max((0, 1))
        self.origin = np.append((low + high)[:2] / 2, low[2])
        self.centers, self._corners = scene.centers - self.origin, corners - self.origin
        self._shell, self._span = display.is_shell(scene), max(float(np.linalg.norm(high - low)), 1.0)
        self._nodes.remove_by_name("/room")
        self._nodes.add_frame("/room", show_axes=False)
        self.labels = self._nodes.add_frame("/room/labels", show_axes=False)
        self.top = self._nodes.add_frame("/room/top", show_axes=False, visible=False)
        self._names: dict[int, viser.LabelHandle] = {}
        self._draw_objects()
        if scene.points is None:
            width, depth, _ = high - low + 0.4
            look: dict[str, Any] = {"cell_size": 1, "section_color": (215, 215, 215), "cell_thickness": 0}
            look |= {"plane_color": (225, 222, 214), "plane_opacity": 0.3}
            self._nodes.add_grid("/room/floor", width, depth, position=(0, 0, -0.005), **look)
        if scene.points is not None:
            self._draw_scan(scene.points)
        cameras: list[Any] = [client.camera for client in server.get_clients().values()]
        for camera in (server.initial_camera, *cameras):
            camera.position, camera.look_at = self._span * np.array([0.32, -0.95, 1.1]), (0, 0, 0.3)
            camera.fov = 0.7

    def highlight(
        self, marks: Sequence[Mark], seen: Sequence[int] = (), viewpoint: Viewpoint | None = None
    ) -> None:
        """Replace what is picked out. Arrows go from the first mark to the objects `seen`."""
        self._nodes.remove_by_name("/room/marks")
        self._nodes.add_frame("/room/marks", show_axes=False)
        taken = [self._above(mark.row) for mark in marks]
        for row, label in self._names.items():  # other names keep clear of the marks and of each other
            gap = min((np.linalg.norm((self._above(row) - at)[:2]) for at in taken), default=np.inf)
            label.visible = bool(row in seen if len(seen) else not marks or gap > self._span / 14)
            if marks and label.visible:
                taken.append(self._above(row))
        lift = np.array([0, 0, self._span / 80])
        swell = 0.02 if self.scene.points is None else 0.1  # so that the object's points do not hide its mark
        corners = display.corners(self.centers, self.scene.sizes + swell, self.scene.yaws)
        for row, color, caption in marks:
            name, faint = f"/room/marks/{row}", color == display.RUNNER_UP
            self._outline(name, corners[[row]], _rgb(color), 2 if faint else 4)
            if not self._shell[row]:
                self._solids(f"{name}/solid", [row], np.array([_rgb(color)]), 0.35 if faint else 0.8, swell)
            self._label(f"{name}/label", caption, self._above(row) + lift, 0.95 if faint else 1.2)
        if len(seen):
            self._outline("/room/marks/seen", corners[list(seen)], _rgb(display.SEEN), 2.5)
            start = self._above(marks[0].row)
            self._arrows("/room/marks/graph", np.array([(start, self._above(row)) for row in seen]))
        if viewpoint is not None:
            position, heading = viewpoint.on_plan(self.scene.frame)
            eye = np.append(position - self.origin[:2], 1.5)
            self._arrows("/room/marks/speaker", np.array([(eye, eye + np.append(0.6 * heading, 0))]))
            self._label("/room/marks/you", "you", eye, 1.25)

    def add_truth(self, boxes: np.ndarray) -> None:
        """Add axis-aligned boxes `[T, 6]` to what is picked out."""
        corners = display.corners(boxes[:, :3] - self.origin, boxes[:, 3:] + 0.04, np.zeros(len(boxes)))
        for number, box in enumerate(corners):
            self._outline(f"/room/marks/truth{number}", box[None], _rgb(display.TRUTH), 5)
            self._label(f"/room/marks/truth{number}/label", "truth", box[:4].mean(0), 1.25)

    def pick(self, origin: Sequence[float], direction: Sequence[float]) -> int | None:
        """The object under a click. It passes through walls, and into boxes that hold smaller ones."""
        scene, enters, leaves = self.scene, [], []
        for center, size, yaw in zip(self.centers, scene.sizes.clip(0.02), scene.yaws, strict=True):
            start, step = turned(np.array([origin - center, direction]), -yaw)
            crossings = (np.array([-size, size]) / 2 - start) / np.where(step == 0, 1e-12, step)
            enters.append(max(crossings.min(0).max(), 0))
            leaves.append(crossings.max(0).min())
        enter, leave = np.array(enters), np.array(leaves)
        hit = enter <= leave
        if not hit.any():
            return None
        if (hit & ~self._shell).any():
            hit &= ~self._shell
            hit &= enter < leave[np.where(hit, enter, np.inf).argmin()]
            return int(np.where(hit, scene.sizes.prod(1), np.inf).argmin())
        return int(np.where(hit, enter, -np.inf).argmax())  # the far side of the room is what one sees

    def _draw_objects(self) -> None:
        scene, things = self.scene, np.flatnonzero(~self._shell)
        self._outline("/room/shell", self._corners[self._shell], (205, 208, 214), 1)
        self._outline("/room/boxes", self._corners[things], (115, 120, 130), 1.2)
        if scene.points is None and len(things):
            self._solids("/room/solids", things, 255 * display.tints(scene)[things], 0.55)
        for row in things[np.argsort(-scene.sizes[things].prod(1))][:_MOST_LABELS].tolist():
            self._names[row] = self._label(
                f"/room/labels/{row}", printable(scene.name(row)), self._above(row), 0.7
            )

    def _draw_scan(self, points: Points) -> None:
        colors = np.full((len(points.xyz), 3), 170, np.uint8) if points.colors is None else points.colors
        if points.faces is not None and len(points.xyz) <= MOST_POINTS:
            xyz = points.xyz - self.origin
            is_high = xyz[points.faces, 2].min(1) > HEADROOM
            for name, faces in (
                ("/room/scan", points.faces[~is_high]),
                ("/room/top/scan", points.faces[is_high]),
            ):
                if len(faces):
                    mesh = trimesh.Trimesh(xyz, faces, vertex_colors=_linear(colors), process=False)
                    mesh.remove_unreferenced_vertices()
                    self._nodes.add_mesh_trimesh(name, mesh, cast_shadow=False, receive_shadow=False)
            return
        kept = display.some_of(len(points.xyz), MOST_POINTS)
        xyz, colors = (points.xyz[kept] - self.origin).astype(np.float32), colors[kept]
        size, is_high = 1.5 * self._span / max(len(xyz), 10_000) ** 0.5, xyz[:, 2] > HEADROOM
        for name, part in (("/room/scan", ~is_high), ("/room/top/scan", is_high)):
            if part.any():
                self._nodes.add_point_cloud(
                    name, xyz[part], colors[part], point_size=size, precision="float32", point_shading="flat"
                )

    def _above(self, row: int) -> np.ndarray:
        return self._corners[row, 4:].mean(0)

    def _label(self, name: str, text: str, at: np.ndarray, scale: float) -> viser.LabelHandle:
        return self._nodes.add_label(name, text, position=at, anchor="bottom-center", font_screen_scale=scale)

    def _outline(self, name: str, corners: np.ndarray, color: tuple[int, int, int], pixels: float) -> None:
        if len(corners):
            segments = corners[:, _EDGES].reshape(-1, 2, 3)
            self._nodes.add_line_segments(name, segments, color, thickness=pixels, thickness_units="screen")

    def _solids(self, name: str, rows: Any, colors: np.ndarray, opacity: float, swell: float = 0) -> None:
        half = self.scene.yaws[rows] / 2
        self._nodes.add_batched_meshes_simple(
            name,
            display.UNIT_BOX,
            _FACES,
            np.stack([np.cos(half), 0 * half, 0 * half, np.sin(half)], axis=1),
            self.centers[rows],
            batched_scales=self.scene.sizes[rows].clip(0.005) + swell,
            batched_colors=_linear(colors),
            opacity=opacity,
            lod="off",
            flat_shading=True,
            cast_shadow=False,
            receive_shadow=False,
        )

    def _arrows(self, name: str, ends: np.ndarray) -> None:
        unit = self._span / 700
        self._nodes.add_arrows(
            name,
            ends,
            _linear(_rgb(display.SELECTED)),
            shaft_radius=unit,
            head_radius=4 * unit,
            head_length=11 * unit,
        )


def _linear(colors: ArrayLike) -> np.ndarray:
    """viser reads the colours of arrows and meshes as linear light, which pales them."""
    return (255 * (np.asarray(colors) / 255) ** 2.2).astype(np.uint8)


def _rgb(color: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(color[1:])
    return red, green, blue
