"""The ways in which the official code's scoring differs from ours."""

from dataclasses import dataclass

from slim3d.errors import InputError


@dataclass(frozen=True)
class Protocol:
    name: str
    # Skip identifiers out of range, take proposal 0 if none is left, accept discarded proposals,
    # and count a repeated identifier twice.
    lenient_ids: bool = False
    raw_references: bool = False  # ScanQA cleans the prediction only, so a reference "2" never matches
    # Stray white space stays in a cleaned answer, so one of only spaces passes EM-R;
    # and a caption that has its own `sos` and `eos` gets a second pair.
    raw_answers: bool = False
    drops_missed: bool = False  # Scan2Cap leaves out the objects that no proposal claims


DEFAULT = Protocol("default")
PROTOCOLS = (
    DEFAULT,
    Protocol("3d-slim", lenient_ids=True, raw_references=True, raw_answers=True, drops_missed=True),
    Protocol("chat-scene", lenient_ids=True, raw_references=True, raw_answers=True),
)


def protocol_named(name: str) -> Protocol:
    for protocol in PROTOCOLS:
        if protocol.name == name.lower():
            return protocol
    raise InputError(f"Unknown protocol {name!r}. The protocols: {', '.join(p.name for p in PROTOCOLS)}.")
