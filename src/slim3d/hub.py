"""Pretrained models, from a folder or the hub: never running their code, and leaving no weight untrained."""

from pathlib import Path
from typing import Any

from slim3d.errors import InputError, needs_extra


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained`, quietly and with a plain error."""
    from transformers.utils import logging

    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise InputError(f"The pretrained model {name} is not a folder.")
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its report on the weights gives way to the check in `load_model`
    logging.disable_progress_bar()
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        gist = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the pretrained model {name}: {gist}") from error
    finally:
        logging.set_verbosity(verbosity)


def read_config(name: str) -> Any:
    from transformers import AutoConfig

    return from_hub(AutoConfig, name)


def load_model(auto_class: Any, name: str, device: Any, **options: Any) -> Any:
    model, report = from_hub(auto_class, name, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks {len(missing)} of the model's weights, such as {missing[0]}.")
    return model.to(device).eval()


def load_vision_model(auto_class: Any, name: str, device: str, **options: Any) -> tuple[Any, Any]:
    """The model and its image processor."""
    with needs_extra("scans"):
        import PIL  # noqa: F401 (the image processors need it)
    from transformers import AutoImageProcessor

    return load_model(auto_class, name, device, dtype="float32", **options), from_hub(
        AutoImageProcessor, name
    )
