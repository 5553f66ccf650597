"""Filling the templates. Autoescape keeps the user's names and values as text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tablewood.explain.wording import count, percent
from tablewood.plots import colours
from tablewood.report import tables, words
from tablewood.report.contents import Contents, Overview
from tablewood.version import __version__

_COLOURS = {name: getattr(colours, name.upper()) for name in ("blue", "orange", "green", "red", "ink", "grey")}
_SHAPES = {"second": "M-4-4h8v8h-8z", "third": "M0-6l6 6-6 6-6-6z", "fourth": "M0-6l5.5 10h-11z"}


def render_page(contents: Contents) -> str:
    return _render("page.html", vars(contents) | vars(contents.overview))


def render_overview(overview: Overview) -> str:
    """A fragment with no style sheet, which takes on a notebook's own theme."""
    return _render("notebook.html", vars(overview) | {"overview": overview})


def _render(template: str, values: dict[str, Any]) -> str:
    # The name of a file may hold bytes that are no character.
    return _templates().get_template(template).render(values).encode(errors="replace").decode()


def _breakable(text: str) -> Markup:
    """A long name then wraps at its underscores, and not in the middle of a word."""
    return Markup("_<wbr>").join(text.split("_"))


@cache
def _templates() -> Environment:
    loader = PackageLoader("tablewood.report")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"colours": _COLOURS, "shapes": _SHAPES, "version": __version__}
    templates.filters |= {
        "breakable": _breakable,
        "counted": count,
        "evidence": tables.evidence_in_words,
        "name": words.name,
        "percent": percent,
        "some_names": tables.some_names,
    }
    return templates
