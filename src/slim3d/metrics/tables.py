"""Reports as Markdown, padded so that it also reads well on a terminal."""

from collections.abc import Sequence

from slim3d.metrics.report import SCORINGS, Report


def markdown(reports: Sequence[Report]) -> str:
    """Each task in full, then the headline scores side by side, as in the paper's Table 1."""
    parts = [_details(report) for report in reports]
    headline = [(report, name) for report in reports for name in report.intervals]
    if headline:
        rows = [
            ["", *(f"{_title(report)} {name}" for report, name in headline)],
            ["score", *(_percent(report.scores[name]) for report, name in headline)],
            ["95% interval", *(" to ".join(map(_percent, r.intervals[n] or [None])) for r, n in headline)],
        ]
        parts.append(f"## Headline scores (protocol: {reports[0].protocol})\n\n{_table(rows)}")
    return "\n\n".join(parts) + "\n"


def _title(report: Report) -> str:
    return SCORINGS[report.task].title if report.task in SCORINGS else report.task.capitalize()


def _details(report: Report) -> str:
    prefixes = {"all": "", **{subset: f"{subset} " for subset in report.subsets}}
    of_subsets = {f"{subset} {name}" for subset in report.subsets for name in report.scores}
    names = [name for name in report.scores if name not in of_subsets]
    sizes = {"all": report.rows, **report.subsets}
    rows = [["", "rows", *names]] + [
        [subset, f"{sizes[subset]:,}", *(_percent(report.scores.get(prefix + name)) for name in names)]
        for subset, prefix in prefixes.items()
    ]
    if not report.subsets:
        rows = [list(column) for column in zip(*rows, strict=True)]
    setting = f"Protocol: {report.protocol}." + (f" Objects: {report.objects}." if report.objects else "")
    heading = " ".join(filter(None, ["##", _title(report), report.split]))
    return "\n\n".join([heading, "\n".join([setting, *report.notes]), _table(rows)])


def _percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    lines = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
    lines.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
