"""The command line. Each module of `commands` is one command: its function `run`.

Those modules import only typer at the top, so that `--help` stays quick.
"""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module

import typer

from slim3d.cli import commands
from slim3d.errors import InputError

app = typer.Typer(
    help="Ask language models about 3D rooms.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name.rstrip("_"))(import_module(f"{commands.__name__}.{module.name}").run)


def main(arguments: list[str] | None = None) -> None:
    # Importing torch and reading data make millions of objects that live to the end. By default the collector
    # walks them again and again, and once more at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="slim3d")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
