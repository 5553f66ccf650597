"""The code and the command that make a study again. The user's names are quoted, so they stay names."""

import shlex
from collections.abc import Mapping
from typing import Any

from tablewood.report.contents import Recipe
from tablewood.version import __version__
from tablewood.workflow.study import Study

_FLAGS = {"n_jobs": "threads", "random_state": "seed", "kinds": "kind", "date_order": "date-order"}
_UNNAMED = "a table"  # how a study's settings record a validation table that was not a file
_LINE = 88


def recipe_of(study: Study) -> Recipe:
    source, settings = study.source or None, {"target": study.target, **study.settings}
    if source is not None and settings.get("valid") == source:  # without their folders, two files would be one
        settings["valid"] = _UNNAMED
    where = "in the folder of the file" if source else "and your data in a variable named table"
    notes = [f"With tablewood {__version__}, {where}."]
    if "valid" in settings:
        second = "the variable validation_table" if settings["valid"] == _UNNAMED else "the current folder"
        notes.append(f"The validation table must be in {second}.")
    if "budget" in settings:
        notes.append("What fits in the time budget depends on the machine, so a new run may take other steps.")
    if "random_state" in settings and settings["random_state"] is None:
        notes.append("No seed was set, so a new run will differ by chance.")
    return Recipe(_code(source, settings), _command(source, settings), " ".join(notes))


def _code(source: str | None, settings: Mapping[str, Any]) -> str:
    arguments = ["table" if source is None else repr(source)]
    arguments += [f"{option}={_as_python(option, value)}" for option, value in settings.items()]
    call = f"study = tw.fit({', '.join(arguments)})"
    if len(call) > _LINE:
        call = "study = tw.fit(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
    return f"import tablewood as tw\n\n{call}\nstudy.report('report.html')"


def _as_python(option: str, value: Any) -> str:
    if option == "preparation":
        return f"tw.Preparation({', '.join(f'{key}={choice!r}' for key, choice in value.items())})"
    return "validation_table" if (option, value) == ("valid", _UNNAMED) else repr(value)


def _command(source: str | None, settings: Mapping[str, Any]) -> str | None:
    """None where the study began with a frame, or has an option that only Python takes."""
    if source is None or settings.get("valid") == _UNNAMED:
        return None
    words = ["tablewood", "fit", f"./{source}" if source.startswith("-") else source]
    for option, value in settings.items():
        if option == "n_jobs" and value < 1:  # counted back from all cores, which the command uses anyway
            continue
        if option == "kinds":
            value = [f"{column}={kind}" for column, kind in value.items()]
        if value is None or isinstance(value, dict) or (option == "sheet" and not isinstance(value, str)):
            return None
        flag = f"--{_FLAGS.get(option, option)}"
        for text in map(str, value if isinstance(value, list) else [value]):
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    # A page does not keep control characters as they are, and a terminal would act on them.
    return shlex.join([*words, "--out", "study"]) if all(word.isprintable() for word in words) else None
