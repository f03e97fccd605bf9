"""Progress and notes, on stderr so that stdout holds only results."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(message: str) -> None:
    _console.print(message)


def track(items: Iterable[T], description: str, total: int | None = None, done: int = 0) -> Iterable[T]:
    """Yield `items` under a progress bar, which is drawn only on a terminal."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=_console, transient=True, redirect_stdout=False, disable=not _console.is_terminal
    ) as bar:
        yield from bar.track(items, total=total, completed=done, description=description)
