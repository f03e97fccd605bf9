"""Throughput and memory of `slim3d serve`, on loopback, beside those of batched `find` in one process."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from statistics import median
from typing import Any

import psutil

from slim3d import SceneModel
from slim3d.api import STARTER
from slim3d.scene import Scene
from slim3d.tasks.rooms import generate_examples

CLIENTS = 32
STAGES = 10  # memory is read after each


@contextmanager
def running(model: str | None) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "slim3d", "serve", "--port", "0", *(["--model", model] if model else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (url := server.stdout.readline()):
                sys.exit("The server did not start.")
            yield int(url.rpartition(":")[2]), psutil.Process(server.pid)
        finally:
            server.terminate()


def send(port: int, route: str, bodies: Sequence[bytes], clients: int) -> tuple[list[Any], float]:
    """Each client sends its next request on getting a reply. The replies, None for an error; and the time."""
    replies: list[Any] = [None] * len(bodies)

    def client(first: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            for number in range(first, len(bodies), clients):
                connection.request("POST", route, bodies[number], {"Content-Type": "application/json"})
                reply = connection.getresponse()
                content = reply.read()
                replies[number] = content if reply.status < 300 else None

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    seconds = time.perf_counter() - start
    return [reply and json.loads(reply) for reply in replies], seconds


def measure(source: str | None, requests: int, inline: bool) -> dict[str, Any]:
    scene = Scene.load(STARTER / "room.json")
    count = max(CLIENTS, requests // STAGES)
    texts = [example.text[0] for example in generate_examples(0, count, {"find": 1}, scenes=[scene])]
    model = SceneModel.load(source)
    expected = [answer.objects[0] for answer in model.find(scene, texts)]  # which also warms up
    start = time.perf_counter()
    model.find(scene, texts)
    batched = count / (time.perf_counter() - start)

    with running(source) as (port, process):
        (stored,), _ = send(port, "/scenes", [json.dumps(scene.to_json()).encode()], 1)
        given = scene.to_json() if inline else stored["scene"]
        bodies = [json.dumps({"scene": given, "text": text}).encode() for text in texts]
        send(port, "/find", bodies, CLIENTS)  # warms up
        replies, alone = send(port, "/find", bodies, 1)
        together, memory = 0.0, []
        for _ in range(STAGES):
            more, seconds = send(port, "/find", bodies, CLIENTS)
            replies, together = replies + more, together + seconds
            memory.append(round(process.memory_info().rss / 2**20, 1))

    found = [
        (reply["objects"][0], wanted)
        for reply, wanted in zip(replies, expected * (STAGES + 1), strict=True)
        if reply
    ]
    one, many = count / alone, STAGES * count / together
    return {
        "requests": STAGES * count,
        "one_client_per_s": round(one, 1),
        "32_clients_per_s": round(many, 1),
        "batched_find_per_s": round(batched, 1),
        "ratio": round(many / one, 2),
        "share_of_batched": round(many / batched, 2),
        "errors": replies.count(None),
        "different_answers": sum(got["id"] != wanted.id for got, wanted in found),
        "largest_probability_gap": max(abs(got["probability"] - wanted.probability) for got, wanted in found),
        "memory_mb": memory,
        "memory_growth_mb": round(median(memory[STAGES // 2 :]) - median(memory[: STAGES // 2]), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a model folder [default: the starter model]")
    parser.add_argument("--requests", type=int, default=5000, help="from the 32 clients together")
    parser.add_argument("--inline", action="store_true", help="send the scene with every request")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    result = measure(options.model, options.requests, options.inline)
    print(json.dumps(result) if options.json else "\n".join(f"{k}: {v}" for k, v in result.items()))
    sys.exit(bool(result["errors"] or result["different_answers"]))


if __name__ == "__main__":
    main()
