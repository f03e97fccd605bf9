"""Pictures of a coloured scan, drawn on the CPU without a graphics driver."""

import numpy as np

from slim3d.scene import Points
from slim3d.scene.surface import local_shape, thinned
from slim3d.scene.views import NEAR, Camera, View

_BACKGROUND = 200
_FRAGMENTS = 2_000_000  # pixels tested at once
_FINEST, _MOST_FACES = 0.025, 4_000_000


def as_mesh(points: Points) -> Points:
    """A mesh as it is, and a cloud with triangles between neighbours.

    Detectors recognise far more in triangles, whose outlines are sharp, than in splatted points.
    """
    assert points.colors is not None
    if points.faces is not None and 0 < len(points.faces) <= _MOST_FACES:
        return points
    xyz, colors = thinned(points.xyz, points.colors, _FINEST)
    near, distances, axes = local_shape(xyz, 9)
    flat = np.einsum("pkd,pda->pka", xyz[near[:, 1:]] - xyz[:, None], axes[:, :, 1:])
    angles = np.arctan2(flat[..., 0], flat[..., 1])
    order = angles.argsort(1)
    ring, angles = np.take_along_axis(near[:, 1:], order, 1), np.take_along_axis(angles, order, 1)
    fans = np.stack(np.broadcast_arrays(near[:, :1], ring, np.roll(ring, -1, axis=1)), axis=-1)
    narrow = (np.roll(angles, -1, axis=1) - angles) % (2 * np.pi) < 0.8 * np.pi
    crowded = distances[:, -1:] < 4 * np.median(distances[:, -1])  # a stray point joins nothing
    return Points(xyz, colors, np.unique(np.sort(fans[narrow & crowded], axis=1), axis=0))


def render(camera: Camera, mesh: Points) -> View:
    assert mesh.faces is not None and mesh.colors is not None
    size = np.array([camera.width, camera.height])
    rays = camera.rays(mesh.xyz)
    faces = _in_view(rays, mesh.faces, size)
    corners = rays[faces]
    # A pixel (x, y, 1) times the inverse of a triangle's corners gives their weights, divided by depth.
    inverse = np.linalg.inv(corners)
    low, extent = _rectangles(corners, size)
    counts = extent.prod(1)

    depth = np.full(size.prod(), np.inf)
    color = np.full((size.prod(), 3), _BACKGROUND, np.uint8)
    batches = np.flatnonzero(np.diff(np.cumsum(counts) // _FRAGMENTS)) + 1
    for batch in np.split(np.arange(len(faces)), batches):
        face = np.repeat(batch, counts[batch])
        offset = np.arange(len(face)) - np.repeat(np.cumsum(counts[batch]) - counts[batch], counts[batch])
        down, across = np.divmod(offset, extent[face, 0])
        x, y = low[face, 0] + across, low[face, 1] + down
        weights = inverse[face, 0] * x[:, None] + inverse[face, 1] * y[:, None] + inverse[face, 2]
        hit = (weights >= -1e-9).all(1) & (weights.sum(1) < 1 / NEAR)
        face, weights, pixel = face[hit], weights[hit], (y * camera.width + x)[hit]
        z = 1 / weights.sum(1)
        np.minimum.at(depth, pixel, z)
        front = z == depth[pixel]
        mixed = np.einsum("pc,pcd->pd", weights[front] * z[front, None], mesh.colors[faces[face[front]]])
        color[pixel[front]] = mixed.round().clip(0, 255)
    shape = camera.height, camera.width
    return View(camera, color.reshape(*shape, 3), np.nan_to_num(depth, posinf=0).reshape(shape))


def _in_view(rays: np.ndarray, faces: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Leave out the triangles that lie beyond one side of the view, between pixels, or edge on."""
    x, y, z = rays.T
    beyond = np.packbits(np.stack([z < NEAR, x < 0, y < 0, x > size[0] * z, y > size[1] * z], 1), 1)[:, 0]
    faces = faces[beyond[faces[:, 0]] & beyond[faces[:, 1]] & beyond[faces[:, 2]] == 0]
    for along in (x, y):
        a, b, c = np.floor(along / np.where(z < NEAR, np.nan, z))[faces.T]
        faces = faces[(a != b) | (a != c)]
    return faces[np.abs(np.linalg.det(rays[faces])) > 1e-9]


def _rectangles(corners: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel and the extent of the rectangle that holds each triangle's part beyond `NEAR`."""
    following = np.roll(corners, 1, axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        along = (NEAR - corners[..., 2:]) / (following - corners)[..., 2:]
        cuts = np.where((along > 0) & (along < 1), corners + along * (following - corners), np.nan)
    outline = np.concatenate([np.where(corners[..., 2:] >= NEAR, corners, np.nan), cuts], axis=1)
    pixels = outline[..., :2] / outline[..., 2:]
    low, high = np.ceil(np.nanmin(pixels, 1)).clip(0, size), np.floor(np.nanmax(pixels, 1)).clip(-1, size - 1)
    return low.astype(int), (high - low + 1).clip(0).astype(int)
