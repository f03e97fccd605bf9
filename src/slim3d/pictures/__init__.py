"""Scenes, answers and explanations as matplotlib figures."""

from slim3d.errors import needs_extra

with needs_extra("plot"):
    from slim3d.pictures.attention import draw_explanations
    from slim3d.pictures.output import check_format, png, save
    from slim3d.pictures.plan import draw_answer, draw_scene

__all__ = ["check_format", "draw_answer", "draw_explanations", "draw_scene", "png", "save"]
