"""The ways in which the official code's scoring differs from ours."""

from dataclasses import dataclass, replace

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
    lowers_captions: bool = False  # before tokenising them, unlike the references: "L. It" splits otherwise
    drops_missed: bool = False  # Scan2Cap leaves out the objects that no proposal claims


DEFAULT = Protocol("default")
_CHAT_SCENE = Protocol("chat-scene", lenient_ids=True, raw_references=True, raw_answers=True)
PROTOCOLS = (
    DEFAULT,
    replace(_CHAT_SCENE, name="3d-slim", lowers_captions=True, drops_missed=True),
    _CHAT_SCENE,
)


def protocol_named(name: str) -> Protocol:
    for protocol in PROTOCOLS:
        if protocol.name == name.lower():
            return protocol
    raise InputError(f"Unknown protocol {name!r}. The protocols: {', '.join(p.name for p in PROTOCOLS)}.")
