"""Colours and their names, as a user types them and as a scanner sees them."""

import colorsys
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


def colour_name(rgb: Sequence[float]) -> str:
    """The nearest plain name, allowing for the yellowish cast of indoor scans."""
    turn, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in rgb))
    hue = turn * 360
    warm, cool = 15 <= hue < 62, 175 <= hue < 255
    if value < 0.15 or (value < 0.29 and saturation < (0.25 if cool else 0.35)):
        return "black"
    if saturation < (0.26 if warm else 0.11 if cool else 0.16):
        return "white" if value > 0.53 else "gray"
    if warm:
        if hue >= 39 and saturation > 0.45 and value > 0.45:
            return "yellow"
        if saturation > 0.6 and value > 0.58:
            return "orange"
        return "beige" if value > 0.52 and saturation < 0.48 else "brown"
    if hue < 15 or hue >= 315:
        return "pink" if value > 0.52 and saturation < 0.45 else "red"
    return "blue" if cool else "green" if hue < 175 else "purple"
