"""The panel's HTML. All text goes through `escape`; viser's markdown, which can run code, is never used."""

from html import escape

from slim3d import display
from slim3d.answers import Answer, Match


def card(role: str, *parts: str) -> str:
    style = "padding:0.2em 0.75em 0.7em;font-size:0.85em;line-height:1.5;overflow-wrap:anywhere"
    return f'<div data-card="{role}" style="{style}">{"".join(parts)}</div>'


def line(text: str, color: str = "inherit", bold: bool = False) -> str:
    shown = escape(display.printable(text, 2000))
    return f'<div style="color:{color};font-weight:{600 if bold else 400}">{shown}</div>'


def aside(text: str) -> str:
    return line(text, "#6b7280")


def answer_card(asked: str, answer: Answer) -> str:
    return card(
        "answer",
        aside(f"“{asked}”"),
        line(answer.verdict, bold=True),
        *(_bar(match, "object", display.ANSWER) for match in answer.objects),
        aside("Runners-up") if answer.candidates else "",
        *(_bar(match, "candidate", display.RUNNER_UP) for match in answer.candidates),
    )


def _bar(match: Match, role: str, color: str) -> str:
    share = f"{match.probability or 0:.0%}"
    style = (
        "display:flex;justify-content:space-between;margin:2px 0;padding:0 0.4em;"
        f"border-left:3px solid {color};background:linear-gradient(to right,{color}55 {share},#8881 {share})"
    )
    cells = line(match.name) + line(display.percent(match.probability))
    return f'<div data-match="{role}" style="{style}">{cells}</div>'
