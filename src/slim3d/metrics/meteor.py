"""METEOR 1.5, by its authors' Java program, which pycocoevalcap carries."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from importlib.util import find_spec
from pathlib import Path


class MeteorUnavailable(Exception):
    """Why there is no METEOR score. The other scores do not depend on it."""


class Meteor(AbstractContextManager["Meteor"]):
    """Java starts at the first score, which takes seconds, and serves the later ones."""

    def __init__(self) -> None:
        self._java: subprocess.Popen[str] | None = None

    def __exit__(self, *_: object) -> None:
        if self._java:
            self._java.kill()
            with suppress(OSError):
                self._java.communicate()

    def score(self, answers: Sequence[str], references: Sequence[Sequence[str]]) -> float:
        try:
            rows = zip(answers, references, strict=True)
            counts = [self._ask(["SCORE", *own, answer], 1) for answer, own in rows]
            return float(self._ask(["EVAL", *counts], len(counts) + 1))  # each row's score, then the total
        except (OSError, ValueError) as error:
            raise MeteorUnavailable("its Java program stopped; it needs 2 GB of memory") from error

    def _ask(self, fields: Sequence[str], replies: int) -> str:
        java = self._java = self._java or _start()
        assert java.stdin and java.stdout
        print(" ||| ".join(field.replace("|||", "") for field in fields), file=java.stdin, flush=True)
        return [java.stdout.readline() for _ in range(replies)][-1].strip()


def _start() -> "subprocess.Popen[str]":
    java, package = shutil.which("java"), find_spec("pycocoevalcap")
    if not java:
        raise MeteorUnavailable("it needs Java, which is not installed")
    if not package or not package.submodule_search_locations:
        raise MeteorUnavailable('it needs the Java program that `pip install ".[meteor]"` brings')
    jar = Path(next(iter(package.submodule_search_locations)), "meteor", "meteor-1.5.jar")
    return subprocess.Popen(
        [java, "-Xmx2G", "-Dfile.encoding=UTF-8", "-jar", jar, "-", "-", "-stdio", "-l", "en", "-norm"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
    )
