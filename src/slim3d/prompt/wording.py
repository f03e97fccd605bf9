"""A model's fixed text. It is stored with the model, so training and asking use the same."""

from typing import Annotated

from pydantic import AfterValidator

from slim3d.settings import Settings


def _has_one_slot(template: str) -> str:
    if template.count("{}") != 1:
        raise ValueError("needs exactly one {}")
    return template


Template = Annotated[str, AfterValidator(_has_one_slot)]


class Wording(Settings):
    """Control tokens, such as chat markers, count as such here and nowhere else."""

    system: str = "Objects:"
    separator: str = ""
    instruction: Template = "{} Answer:"
    find: Template = "Find: {}"
    find_all: Template = "List: {}"
    describe: Template = "Describe {}"
    ask: Template = "Question: {}"
    answer_end: str | None = None  # by default, the tokenizer's end token
    asking_prefix: str = ""  # before the instruction, but not in training: a quirk of some imported models
