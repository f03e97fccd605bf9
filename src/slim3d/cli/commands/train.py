from typing import Annotated

from typer import Argument

from slim3d.cli import options


def run(
    recipe: Annotated[str, Argument(help="A TOML file, or the name of a packaged recipe, such as tiny.")],
    overrides: options.Overrides = None,
    device: options.Device = None,
) -> None:
    """Train a model. The same command again resumes."""
    from slim3d.training.recipe import read_recipe

    parsed = read_recipe(recipe, overrides or ())

    from slim3d.training.run import train

    print(train(parsed, device))
