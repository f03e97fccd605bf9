"""Load a vision model and its image processor, from a folder or the hub, leaving no weight untrained."""

from typing import Any

from slim3d.errors import InputError, needs_extra


def read_config(name: str) -> Any:
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} is neither a model folder nor a hub id that answers: {_gist(error)}"
        ) from error


def load_pretrained(auto_class: Any, name: str, device: str, **options: Any) -> tuple[Any, Any]:
    with needs_extra("scans"):
        import PIL  # noqa: F401 (the image processors need it)
    from transformers import AutoImageProcessor
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its report on the weights is replaced by the check below
    logging.disable_progress_bar()
    try:
        model, report = auto_class.from_pretrained(
            name, output_loading_info=True, trust_remote_code=False, dtype="float32", **options
        )
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise InputError(f"Cannot load {name}: {_gist(error)}") from error
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks {len(missing)} of the model's weights, such as {missing[0]}.")
    return model.to(device).eval(), processor


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
