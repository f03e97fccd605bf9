"""Generated rooms, and examples whose answers are computed from a scene's geometry."""

from slim3d.tasks.rooms.describing import stated_relations
from slim3d.tasks.rooms.examples import FAMILIES, as_detected, generate_examples
from slim3d.tasks.rooms.faults import with_detector_faults
from slim3d.tasks.rooms.scenes import generate_room

__all__ = [
    "FAMILIES",
    "as_detected",
    "generate_examples",
    "generate_room",
    "stated_relations",
    "with_detector_faults",
]
