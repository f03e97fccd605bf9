"""Every command and public function, on a small input and a large one, with peak memory.

python benchmarks/wide.py [NAME ...] [--json]

Each figure comes from a process of its own. Commands include start-up; functions are warm, the best of three.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import timeit
from functools import cache, partial
from pathlib import Path

SENTENCE = "the chair next to the window"


def functions():
    """By name: what it counts, its sizes, and a function from the size to the call."""

    def on_model(call):
        def prepare(size):
            import wide_inputs

            from slim3d import SceneModel

            return call(SceneModel.load(), wide_inputs.scene, size)

        return prepare

    def masks(size, whole):
        import torch

        from slim3d import geo_mask, slim_mask

        spans = {
            "objects": (40, 40 + 3 * size),
            "instruction": (45 + 3 * size, 90 + 3 * size),
            "length": 90 + 3 * size,
        }
        return partial(
            partial(slim_mask, **spans, answer_start=None) if whole else geo_mask, torch.rand(size, 3)
        )

    def generating(size):
        import torch
        import wide_inputs  # noqa: F401 (it puts the tests on the path)
        from tiny import stock_decoder

        from slim3d import generate, slim_mask

        mask = slim_mask(
            torch.rand(100, 3), objects=(40, 340), instruction=(345, 390), length=390, answer_start=None
        )
        return partial(
            generate, *stock_decoder(), torch.randn(size, 390, 32), [mask] * size, beams=5, max_new_tokens=8
        )

    objects = "objects", (50, 1000)
    return {
        "geo_mask": ("objects", (100, 10_000), partial(masks, whole=False)),
        "slim_mask": ("objects", (100, 1000), partial(masks, whole=True)),
        "generate": ("prompts", (4, 40), generating),
        "SceneModel.load": ("", (1,), on_model(lambda m, scene, n: m.load)),
        "model.find": (*objects, on_model(lambda m, scene, n: partial(m.find, scene(n), SENTENCE))),
        "model.find_all": (
            *objects,
            on_model(lambda m, scene, n: partial(m.find_all, scene(n), "the chairs")),
        ),
        "model.ask": (*objects, on_model(lambda m, scene, n: partial(m.ask, scene(n), "how many chairs?"))),
        "model.describe": (*objects, on_model(lambda m, scene, n: partial(m.describe, scene(n), 3))),
        "model.explain": (*objects, on_model(lambda m, scene, n: partial(m.explain, scene(n), SENTENCE))),
        "model.find, a list": (
            "texts",
            (50, 500),
            on_model(lambda m, scene, n: partial(m.find, scene(50), [f"{SENTENCE} {i}" for i in range(n)])),
        ),
    }


def commands(root):
    """By name: what it counts, its sizes, and a function from the size to the arguments."""
    import wide_inputs as made

    def prepare(rows):
        source = made.downloads(root, rows)
        return [
            "prepare",
            "scanqa",
            "scanrefer",
            "--downloads",
            source,
            "--scans",
            source / "scenes.jsonl",
            "--out",
            fresh(),
        ]

    @cache
    def data(rows):
        measure([sys.executable, "-m", "slim3d", *(arguments := prepare(rows))])
        return arguments[-1]

    def answered(command, task, split, rows):
        answers = made.predictions(data(rows), task, split)
        return [command, answers, "--task", task, "--split", split, "--data", data(rows)]

    def fresh(name="out"):
        return Path(tempfile.mkdtemp(dir=root)) / name

    room, cloud, objects = partial(made.scene_file, root), partial(made.cloud, root), ("objects", (50, 1000))
    return {
        "--help": ("", (1,), lambda n: ["--help"]),
        "inspect": ("objects", (50, 10_000), lambda n: ["inspect", room(n)]),
        "inspect, a cloud": (
            "points",
            (200_000, 2_000_000),
            lambda n: ["inspect", cloud(n), "--up=z", "--units=m"],
        ),
        "find": (*objects, lambda n: ["find", room(n), SENTENCE]),
        "ask": (*objects, lambda n: ["ask", room(n), "how many chairs are there?"]),
        "describe": (*objects, lambda n: ["describe", room(n), 3]),
        "explain": (*objects, lambda n: ["explain", room(n), SENTENCE, "--out", fresh("e.png")]),
        "prepare": ("rows", (4675, 46_750), prepare),
        "prepare generated": (
            "examples",
            (2000, 20_000),
            lambda n: ["prepare", "generated", "--count", n, "--out", fresh()],
        ),
        "import": ("scenes", (30, 300), lambda n: ["import", made.annotations(root, n), "--out", fresh()]),
        "score scanqa": ("rows", (4675, 46_750), partial(answered, "score", "scanqa", "val")),
        "submit": (
            "rows",
            (4675, 46_750),
            lambda n: [*answered("submit", "scanrefer", "test", n), "--out", fresh("s.zip")],
        ),
        "eval": (
            "rows",
            (400, 4000),
            lambda n: ["eval", "--data", data(4675), "--task=scanrefer", "--limit", n, "--out", fresh()],
        ),
        "train": (
            "examples",
            (320, 3200),
            lambda n: ["train", "tiny", f"--set=train.examples={n}", f"--set=out={fresh()}"],
        ),
        "scan": (
            "views",
            (2, 20),
            lambda n: ["scan", cloud(200_000), "--views", n, "--up=z", "--units=m", "--out", fresh("s.json")],
        ),
        "encode": (
            "points",
            (200_000, 2_000_000),
            lambda n: [
                "encode",
                cloud(n),
                "--features=3d",
                "--uni3d",
                made.uni3d(root),
                "--out",
                fresh("s.json"),
            ],
        ),
    }


# A child's peak memory starts from its parent's, so a small process stands between us and the one measured.
_WATCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(command):
    """Seconds, gigabytes, and what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    *output, seconds, peak = done.stdout.split()
    return float(seconds), int(peak) / (1e9 if sys.platform == "darwin" else 1e6), output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--call", type=int, help=argparse.SUPPRESS)  # how this script times one function
    options = parser.parse_args()
    if options.call:
        print(min(timeit.repeat(functions()[options.names[0]][2](options.call), number=1, repeat=4)[1:]))
        return
    results = {}
    with tempfile.TemporaryDirectory() as root:
        cases = commands(Path(root)) | functions()
        if unknown := set(options.names) - cases.keys():
            parser.error(f"unknown: {unknown}; the cases: {list(cases)}")
        for name in options.names or cases:
            unit, sizes, build = cases[name]
            for size in sizes:
                if name in functions():
                    _, gigabytes, output = measure([sys.executable, __file__, name, "--call", size])
                    seconds = float(output[-1])
                else:
                    seconds, gigabytes, _ = measure([sys.executable, "-m", "slim3d", *build(size)])
                results.setdefault(name, []).append(
                    {"size": size, "unit": unit, "seconds": seconds, "gigabytes": gigabytes}
                )
                line = f"{name:20}{size:>10,} {unit:9}{seconds:9.3f} s{gigabytes:7.2f} GB"
                print(line, file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
