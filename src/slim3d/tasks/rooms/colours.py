"""Named colours, as a user types them and as a scanner sees them."""

from collections.abc import Sequence

import numpy as np

CLEAN = {
    "black": (25, 25, 27),
    "white": (240, 240, 238),
    "gray": (115, 115, 115),
    "brown": (125, 80, 45),
    "beige": (215, 185, 140),
    "red": (195, 35, 35),
    "orange": (240, 135, 25),
    "yellow": (235, 210, 45),
    "green": (55, 140, 60),
    "blue": (45, 85, 185),
    "purple": (120, 55, 160),
    "pink": (240, 145, 185),
}


def painted(names: Sequence[str], rng: np.random.Generator, *, scanned: bool) -> np.ndarray:
    """A mean colour for each name. A scan's are duller, darker and warmer, and vary with the light."""
    colours = np.array([CLEAN[name] for name in names], dtype=float)
    if scanned:
        greys = colours.mean(1, keepdims=True)
        dulled = colours + (0.65 * greys + 40 - colours) * rng.uniform(0.15, 0.7, greys.shape)
        tint = 1 + rng.uniform(0, 0.13) * np.array([0.6, -0.2, -1.2])
        colours = dulled * tint * rng.uniform(0.7, 1.05) * rng.uniform(0.72, 1.1, greys.shape)
    return (colours + rng.normal(0, 2.5 if scanned else 4, colours.shape)).clip(0, 255).round()
