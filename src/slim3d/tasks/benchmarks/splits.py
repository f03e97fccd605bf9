"""The "dev" split: training rooms held out for choosing settings, so that "val" is only for reporting."""

import hashlib
from collections.abc import Iterable

DEV_SHARE = 0.08


def is_dev(scene_id: str) -> bool:
    """Decided by the physical room, so that its rescans (`scene0191_00`, `_01`, ...) stay together."""
    digest = hashlib.sha256(scene_id.partition("_")[0].encode()).digest()
    return int.from_bytes(digest[:8]) < DEV_SHARE * 2**64


def divide(training_ids: Iterable[str], keep_dev: bool) -> dict[str, set[str]]:
    ids = set(training_ids)
    dev = set() if keep_dev else set(filter(is_dev, ids))
    return {"train": ids - dev, "dev": dev}
