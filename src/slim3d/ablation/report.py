"""A study's scores as JSON, a Markdown table and a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from slim3d.ablation.study import Row
from slim3d.files import replacing, write_json, write_text

Scores = dict[str, float]  # fractions, by task and metric


def summarise(rows: Sequence[Row], scores: Mapping[str, Scores], floor: Scores) -> dict[str, Any]:
    """`scores` are by run folder. Differences pair the runs that have the same seed."""
    metrics = list(next(iter(scores.values())))
    values = {
        row.name: {m: np.array([scores[r.out][m] for r in row.recipes]) for m in metrics} for row in rows
    }
    table = {}
    for row in rows:
        own, other = values[row.name], values[row.versus]
        cells = {m: _cell(own[m], None if row.versus == row.name else other[m]) for m in metrics}
        table[row.name] = {"versus": row.versus, "runs": [r.out for r in row.recipes], "scores": cells}
    seeds = [recipe.seed for recipe in rows[0].recipes]
    return {"format": "slim3d-study", "version": 1, "seeds": seeds, "label_matching": floor, "rows": table}


def _cell(values: np.ndarray, base: np.ndarray | None) -> dict[str, Any]:
    several = len(values) > 1
    cell = {"values": values.tolist(), "mean": values.mean(), "sd": values.std(ddof=1) if several else None}
    if base is None:
        return cell | {"difference": None, "interval": None}
    gain = values - base
    reach = stats.t.ppf(0.975, len(gain) - 1) * stats.sem(gain) if several else None
    interval = None if reach is None else [gain.mean() - reach, gain.mean() + reach]
    return cell | {"difference": gain.mean(), "interval": interval}


def write_report(summary: dict[str, Any], stem: Path) -> Path:
    json_path, table_path, plot_path = (stem.with_name(f"{stem.name}.{end}") for end in ("json", "md", "png"))
    write_json(json_path, summary)
    write_text(table_path, _markdown(summary))
    _plot(summary, plot_path)
    return table_path


def _metrics(summary: dict[str, Any]) -> list[str]:
    return list(next(iter(summary["rows"].values()))["scores"])


def _markdown(summary: dict[str, Any]) -> str:
    def text(cell: dict[str, Any]) -> str:
        words = f"{100 * cell['mean']:.1f}" + ("" if cell["sd"] is None else f" ± {100 * cell['sd']:.1f}")
        if cell["difference"] is None:
            return words
        interval = (
            "; {:+.1f} to {:+.1f}".format(*100 * np.array(cell["interval"])) if cell["interval"] else ""
        )
        return f"{words} ({100 * cell['difference']:+.1f}{interval})"

    metrics, floor = _metrics(summary), summary["label_matching"]
    lines = [["Row", "Versus", *metrics], ["---"] * (len(metrics) + 2)]
    if floor:
        lines.append(
            ["Label matching", "", *(f"{100 * floor[m]:.1f}" if m in floor else "" for m in metrics)]
        )
    for name, row in summary["rows"].items():
        lines.append(
            [name, "" if row["versus"] == name else row["versus"], *map(text, row["scores"].values())]
        )
    cells = (
        [" ".join(cell.split()).replace("|", "\\|").replace("<", "&lt;") for cell in line] for line in lines
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in cells) + (
        f"\nMean ± standard deviation over the seeds {', '.join(map(str, summary['seeds']))}. In brackets: "
        "the paired difference and, with several seeds, its 95% interval (Student's t).\n"
    )


def _plot(summary: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    metrics, rows = _metrics(summary), summary["rows"]
    figure = Figure(figsize=(2 + 2.4 * len(metrics), 1.2 + 0.35 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for panel, metric in zip(panels, metrics, strict=True):
        for place, row in enumerate(rows.values()):
            values = 100 * np.array(row["scores"][metric]["values"])
            panel.plot(values, [place] * len(values), "o", color="tab:blue", alpha=0.45, markersize=5)
            panel.plot(values.mean(), place, "|", color="black", markersize=14)
        if metric in summary["label_matching"]:
            panel.axvline(100 * summary["label_matching"][metric], color="gray", linestyle=":")
        panel.set_title(metric, fontsize=10)
    panels[0].set_yticks(range(len(rows)), list(rows), parse_math=False)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    figure.supxlabel("Dots: seeds. Bar: mean. Dotted: label matching.", fontsize=8)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
