"""The look that all figures share, and their files."""

from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from slim3d.errors import InputError
from slim3d.files import replacing

INK, FAINT = "#222222", "#8a8f98"
# Without mathtext and TeX, a label or question is drawn as it is spelt.
STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "font.size": 8,
    "axes.titlesize": 9.5,
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.5,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
}
_FORMATS = (".png", ".svg", ".pdf")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"A picture's name must end in one of {', '.join(_FORMATS)}; {path} does not.")


def save(figure: Figure, path: str | Path, dpi: int = 150) -> None:
    check_format(Path(path))
    with replacing(Path(path)) as scratch:
        figure.savefig(scratch, dpi=dpi)


def png(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
