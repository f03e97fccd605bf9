"""`SceneModel`: ask a model about a scene."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args, overload

import torch

from slim3d.answers import Answer, best_object, fitting_objects, mentioned_rows, said, spell
from slim3d.errors import InputError
from slim3d.explanation import Explanation, trace
from slim3d.model import folder
from slim3d.model.batch import feature
from slim3d.model.inference import Reply, reply
from slim3d.model.network import Network
from slim3d.prompt.question import Kind, Question
from slim3d.scene import ObjectId, Scene, Viewpoint
from slim3d.tasks.prediction import Prediction

STARTER = Path(__file__).parent / "starter"


class SceneModel:
    """Each question takes one text and returns an `Answer`, or takes a list and returns a list."""

    def __init__(self, network: Network, path: Path | None = None) -> None:
        self.network, self.path = network, path

    @classmethod
    def load(
        cls,
        source: str | Path | None = None,
        *,
        device: str | torch.device | None = None,
        trust_code: bool = False,
    ) -> "SceneModel":
        """The starter model, or a model folder, or a hub id. `trust_code` admits a custom mask function."""
        path = locate(source)
        network = folder.load_network(path, folder.choose_device(device), trust_code)
        network.backbone.merge_lora()
        return cls(network, path)

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the weights and settings."""
        if self.path is None:
            raise InputError("Only a model that was loaded from a folder has a fingerprint.")
        return folder.fingerprint(self.path)

    @overload
    def find(self, scene: Scene, text: str, *, viewpoint: Viewpoint | None = None) -> Answer: ...  # type: ignore[overload-overlap]
    @overload
    def find(
        self, scene: Scene, text: Sequence[str], *, viewpoint: Viewpoint | None = None
    ) -> list[Answer]: ...
    def find(self, scene: Scene, text: str | Sequence[str], *, viewpoint: Viewpoint | None = None) -> Any:
        """The one object that fits best, even if `found` says that probably none does."""
        return self._one_or_many("find", scene, text, viewpoint)

    @overload
    def find_all(self, scene: Scene, text: str, *, viewpoint: Viewpoint | None = None) -> Answer: ...  # type: ignore[overload-overlap]
    @overload
    def find_all(
        self, scene: Scene, text: Sequence[str], *, viewpoint: Viewpoint | None = None
    ) -> list[Answer]: ...
    def find_all(self, scene: Scene, text: str | Sequence[str], *, viewpoint: Viewpoint | None = None) -> Any:
        """None, one or several objects."""
        return self._one_or_many("find_all", scene, text, viewpoint)

    @overload
    def ask(self, scene: Scene, text: str, *, viewpoint: Viewpoint | None = None) -> Answer: ...  # type: ignore[overload-overlap]
    @overload
    def ask(
        self, scene: Scene, text: Sequence[str], *, viewpoint: Viewpoint | None = None
    ) -> list[Answer]: ...
    def ask(self, scene: Scene, text: str | Sequence[str], *, viewpoint: Viewpoint | None = None) -> Any:
        return self._one_or_many("ask", scene, text, viewpoint)

    @overload
    def describe(self, scene: Scene, object_id: ObjectId) -> Answer: ...  # type: ignore[overload-overlap]
    @overload
    def describe(self, scene: Scene, object_id: Sequence[ObjectId]) -> list[Answer]: ...
    def describe(self, scene: Scene, object_id: ObjectId | Sequence[ObjectId]) -> Any:
        return self._one_or_many("describe", scene, object_id, None)

    def explain(
        self, scene: Scene, text: ObjectId, *, kind: Kind = "find", viewpoint: Viewpoint | None = None
    ) -> Explanation:
        """The answer, and the attention behind it. For `describe`, `text` is the object's id."""
        question = self.question(kind, scene, text, viewpoint)
        (found,) = self._replies([question], rank=True)
        answer = replace(self._answer(question, found), question=question)
        return trace(self.network, question, answer, found.tokens)

    def question(self, kind: Kind, scene: Scene, text: Any, viewpoint: Viewpoint | None = None) -> Question:
        """A checked question for `answer`. For `describe`, `text` is the object's id."""
        if not isinstance(scene, Scene):
            raise InputError(f"Expected a Scene, not {type(scene).__name__}. Read a file with Scene.load.")
        if kind not in get_args(Kind):
            raise InputError(f"Unknown kind of question {kind!r}; use {', '.join(get_args(Kind))}.")
        if viewpoint is not None and not self.network.config.objects.viewpoint:
            raise InputError("This model takes no viewpoint: it was trained without objects.viewpoint.")
        if kind == "describe":
            return Question(scene, kind, (scene.row_of(text),))
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"The question must be text, and not empty; got {text!r}.")
        return Question(scene, kind, (" ".join(text.split()),), viewpoint=viewpoint)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        """Questions of any kinds and scenes, batched together."""
        replies = self._replies(questions, rank=True)
        pairs = zip(questions, replies, strict=True)
        return [replace(self._answer(question, found), question=question) for question, found in pairs]

    def predict(self, examples: Sequence[Question]) -> list[Prediction]:
        """As a benchmark asks: by the model's own decoding settings, with `find` forced to choose."""
        replies = self._replies(examples, rank=self.network.config.decoding.grounding == "rank")
        return [self._prediction(example, found) for example, found in zip(examples, replies, strict=True)]

    def check(self, examples: Sequence[Question]) -> None:
        """Refuse, before any work, scenes with too many objects or without the features that are needed."""
        for scene in dict.fromkeys(example.scene for example in examples):
            self.network.slots(scene)
            for name, shape in self.network.config.objects.features.items():
                feature(scene, name, shape)

    def _one_or_many(self, kind: Kind, scene: Scene, given: Any, viewpoint: Viewpoint | None) -> Any:
        many = hasattr(given, "__iter__") and not isinstance(given, str)
        answers = self.answer(
            [self.question(kind, scene, one, viewpoint) for one in (given if many else [given])]
        )
        return answers if many else answers[0]

    def _replies(self, questions: Sequence[Question], rank: bool) -> list[Reply]:
        ranked_kinds = ({"find", "find_all"} if self.network.roles else {"find"}) if rank else set()
        speaks = [question.kind not in ranked_kinds for question in questions]
        groups = {
            flag: iter(
                reply(self.network, [q for q, s in zip(questions, speaks, strict=True) if s == flag], how)
            )
            for flag, how in ((False, None), (True, self.network.config.decoding))
        }
        return [next(groups[flag]) for flag in speaks]

    def _answer(self, question: Question, found: Reply) -> Answer:
        scene = question.scene
        if not found.tokens:
            if question.kind == "find_all" and found.is_target is not None:
                return fitting_objects(scene, found.is_target)
            return best_object(scene, found)
        answer = said(scene, found, not self.network.codec.is_cased)
        return (
            Answer(answer.text, bool(answer.objects), answer.objects)
            if question.kind == "find_all"
            else answer
        )

    def _prediction(self, example: Question, found: Reply) -> Prediction:
        scene = example.scene
        if not found.tokens:
            answer = self._answer(example, found)
            ids = tuple(match.id for match in answer.objects)
            probability = answer.objects[0].probability if ids else None
            return Prediction(example.key, scene.scene_id, answer.text, ids, probability, answer.found)

        def name(slot: int, row: int | None) -> str:
            if row is None or self.network.config.objects.identifiers == "vocabulary":
                return f"<OBJ{slot:03d}>"
            return scene.labels[row] or "object"

        text = spell(found, name, not self.network.codec.is_cased)
        mentioned = tuple(None if row is None else scene.ids[row] for row in mentioned_rows(found))
        return Prediction(example.key, scene.scene_id, text, mentioned)


def locate(source: str | Path | None) -> Path:
    """A model's folder. A string like `owner/name` is a hub id, unless there is such a path here."""
    if source is None or (source == "starter" and not Path(source).exists()):
        return STARTER
    path = Path(source).expanduser()
    if isinstance(source, Path) or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) or path.parent.exists():
        return path
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(source, allow_patterns=list(folder.FILES)))
    except Exception as error:  # the hub's errors share no narrower base
        raise InputError(f"{source} is no folder here, and the hub has no such model for us.") from error
