"""The plain name of a colour."""

import colorsys
from collections.abc import Sequence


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
