"""slim3d beside a stand-in for the official code, on the same work. Run it on an idle machine.

Each side has a process of its own, and they take turns. A ratio is the baseline's time for one question,
or one training sample, over ours. The run fails if the two sides' answers or losses differ.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import torch
import workload
from baseline import Baseline

from slim3d import SceneModel
from slim3d.model.folder import load_network
from slim3d.model.inference import reply
from slim3d.model.linear import linear
from slim3d.model.loss import losses
from slim3d.training.optimizer import Optimizer
from slim3d.training.step import accumulate

# New tokens; whether under Inst Mask, or else about one scene; our questions in a turn; the baseline's.
EVALUATIONS = {
    "eval_short": (4, True, 16, 2),
    "eval_long": (30, True, 48, 1),
    "eval_shared_scene": (4, False, 30, 2),
}
CASES = [*EVALUATIONS, "prefill", "train"]


class Side:
    """What one process holds. `do` calls its methods and times them."""

    current = None

    def __init__(self, ours, training, folder, decoder, device):
        self.ours, self.decoder = ours, decoder
        if not ours:
            self.model = Baseline(folder, device)
        elif training:
            self.model = load_network(folder, torch.device(device))
            self.optimizer = Optimizer(self.model, workload.recipe(decoder).train, steps=1000)
        else:
            self.model = SceneModel.load(folder, device=device)
        Side.current = self

    def configure(self, tokens, inst_mask):
        holder = self.model.network if self.ours else self.model
        holder.config = workload.recipe(self.decoder, tokens, inst_mask).model

    def answers(self, examples):
        return (
            [p.text for p in self.model.predict(examples)]
            if self.ours
            else [*map(self.model.answer, examples)]
        )

    def stock(self, examples):
        self.model.stock_generate(examples)

    def prefill(self, examples):
        """Returns the operations that the prompts need, counting the shared system text once."""
        network = self.model.network
        reply(network, examples, None)
        layouts = [network.lay_out(example, taught=False) for example in examples]
        backbone, shared = network.backbone, int((layouts[0].segment == 0).sum())
        weights = sum(p.numel() for name, p in backbone.named_parameters() if ".layers." in name)
        per_token = [2 * weights + 4 * backbone.layers * backbone.width * len(layout) for layout in layouts]
        return sum(each * (len(layout) - shared) for each, layout in zip(per_token, layouts, strict=True))

    @torch.no_grad()
    def loss(self, examples):
        if not self.ours:
            return float(self.model.loss(examples))
        layouts = [self.model.lay_out(example, taught=True) for example in examples]
        return float(losses(self.model, self.model.collate(layouts)).answer) / sum(
            x.answer_tokens for x in layouts
        )

    def train(self, examples):
        if not self.ours:
            return self.model.train(examples)
        layouts = [self.model.lay_out(example, taught=True) for example in examples]
        accumulate(self.model.train(), layouts, workload.recipe(self.decoder), 0)
        self.optimizer.step(0)

    def gigabytes(self):
        if torch.cuda.is_initialized():
            return torch.cuda.max_memory_allocated() / 1e9
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def timed(function, *arguments):
    began = time.perf_counter()
    result = function(*arguments)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - began, result


def _call(method, *arguments):
    return timed(getattr(Side.current, method), *arguments)


def do(process, method, *arguments):
    return process.submit(_call, method, *arguments).result()


def matmul_rates(device):
    """PyTorch's own, and ours, which on an AMD processor is another library's."""
    size, dtype = (2048, torch.float32) if device == "cpu" else (8192, torch.bfloat16)
    matrix = torch.randn(size, size, dtype=dtype, device=device)
    return [2 * size**3 / min(timed(f, matrix, matrix)[0] for _ in range(9)) for f in (torch.matmul, linear)]


def evaluate(case, ours, theirs, turns):
    tokens, inst_mask, many, few = EVALUATIONS[case]
    for side in (ours, theirs):
        do(side, "configure", tokens, inst_mask)
    our_times, their_times, same = [], [], []
    for turn in range(turns):
        examples = workload.examples(many, turn, one_scene=not inst_mask)
        (seconds, found), (slower, expected) = (
            do(ours, "answers", examples),
            do(theirs, "answers", examples[:few]),
        )
        our_times.append(seconds / many)
        their_times.append(slower / few)
        same += [a.replace(" ", "") == b.replace(" ", "") for a, b in zip(found, expected, strict=False)]
    result = compared(our_times, their_times) | {"same_answers": sum(same) / len(same)}
    if inst_mask:
        result["ratio_to_stock_generate"] = do(theirs, "stock", examples[:3])[0] / 3 / result["seconds"]
    return result


def prefill(ours, turns, device):
    do(ours, "configure", 4, True)
    rate = median(
        work / seconds
        for seconds, work in (do(ours, "prefill", workload.examples(12, t)) for t in range(turns))
    )
    rates = matmul_rates(device)
    gflops = {"gflops": rate, "matmul_gflops": max(rates), "torch_matmul_gflops": rates[0]}
    return {"ratio": rate / max(rates)} | {name: value / 1e9 for name, value in gflops.items()}


def train(ours, theirs, turns):
    loss, their_loss = (do(side, "loss", workload.examples(4, 0))[1] for side in (ours, theirs))
    times = [
        [do(side, "train", workload.examples(4, turn))[0] / 4 for side in (ours, theirs)]
        for turn in range(turns + 1)
    ]
    memory, their_memory = (do(side, "gigabytes")[1] for side in (ours, theirs))
    figures = {
        "loss": loss,
        "baseline_loss": their_loss,
        "gigabytes": memory,
        "baseline_gigabytes": their_memory,
    }
    return compared(*zip(*times[1:], strict=True)) | figures  # the first step allocates


def compared(ours, theirs):
    return {
        "ratio": median(theirs) / median(ours),
        "seconds": median(ours),
        "baseline_seconds": median(theirs),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two turns each, not five")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--decoder", choices=["smollm2", *workload.RANDOM], help="smollm2; on a GPU, a random 7b"
    )
    parser.add_argument("--cases", nargs="+", default=CASES, choices=CASES)
    options = parser.parse_args()
    device, turns, results = options.device, 2 if options.quick else 5, {}
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        with ProcessPoolExecutor(1, spawn) as builder:
            decoder = options.decoder or ("smollm2" if device == "cpu" else "7b")
            name = builder.submit(workload.write_model, decoder, Path(scratch), device).result()
        for training in (False, True):
            if not (cases := [case for case in options.cases if (case == "train") == training]):
                continue
            with (
                ProcessPoolExecutor(1, spawn, Side, (True, training, Path(scratch), name, device)) as ours,
                ProcessPoolExecutor(1, spawn, Side, (False, training, Path(scratch), name, device)) as theirs,
            ):
                if training:
                    results["train"] = train(ours, theirs, turns)
                    continue
                for side in (ours, theirs):  # warm up
                    do(side, "answers", workload.examples(1, 99))
                for case in cases:
                    results[case] = (
                        prefill(ours, turns, device)
                        if case == "prefill"
                        else evaluate(case, ours, theirs, turns)
                    )

    for case, figures in results.items():
        line = f"{case:18}" + "  ".join(f"{key} {value:.4g}" for key, value in figures.items())
        print(line, file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(results))
    # In bfloat16, near ties between beams may fall either way, so there the share is only reported.
    if device == "cpu" and any(figures.get("same_answers", 1) < 1 for figures in results.values()):
        sys.exit("The two sides gave different answers.")
    if (step := results.get("train")) and abs(step["loss"] - step["baseline_loss"]) > (
        1e-4 if device == "cpu" else 5e-2
    ):
        sys.exit("The two sides had different losses.")


if __name__ == "__main__":
    main()
