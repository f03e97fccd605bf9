"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Something the user gave is wrong. The message names the cause and, where there is one, the fix."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional library, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. In the slim3d folder, run: "
            f'pip install ".[{extra}]"'
        ) from error


def problems(error: "ValidationError") -> str:
    """A validation error on one line, each problem after the key that it concerns."""
    found = [
        (".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, "))
        for item in error.errors()[:5]
    ]
    return "; ".join(f"{key}: {message}" if key else message for key, message in found)
