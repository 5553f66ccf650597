"""What a saved model answered."""

from typing import Any

import numpy as np

from tablewood.cli.terminal import text
from tablewood.cli.views.parts import bar, grid, name, notes
from tablewood.explain.contributions.result import Contributions, value_in_words
from tablewood.explain.evaluation_result import Evaluation
from tablewood.explain.importance.result import Importance
from tablewood.explain.wording import cell, count, figure
from tablewood.models.links import finish
from tablewood.workflow.plain import as_plain
from tablewood.workflow.predictions.predicting import Written

_SIDE = 8  # the longest bar on each side of a row's axis
_COUNTING = "Row 1 is the first below the header; empty rows do not count."


def written_in_words(written: Written) -> str:
    flagged = f"Rows outside the training range: {written.out_of_range:,}.\n" if written.out_of_range else ""
    return f"{flagged}Wrote {count(written.rows, 'prediction')} to {written.path}"


def evaluation_view(found: Evaluation) -> list[Any]:
    frame = found.shown()
    rows = [
        [text(cell(value), "" if place else "bold") for value in row] for place, row in enumerate(frame.iter_rows())
    ]
    table = grid(rows, "<" + ">" * (frame.width - 1), frame.columns)
    return [text(found.title(), "bold"), text(""), table, *notes(found.notes())]


def evaluation_values(found: Evaluation) -> dict[str, Any]:
    names = ["target", "metric", "score", "interval", "level", "baseline", "rows", "rows_without_target", "scored_on"]
    values = {field: getattr(found, field) for field in names} | {"metrics": found.to_frame().to_dicts()}
    if found.classes is not None:
        values |= {"classes": found.classes, "confusion": found.confusion}
    return as_plain(values | {"notes": found.notes()})


def drivers_view(found: Importance, top: int) -> list[Any]:
    largest = max(found.values.max(initial=0), np.finfo(float).tiny)
    pairs = zip(found.columns[:top], found.values[:top].tolist(), strict=True)
    rows = [[name(column), figure(value), bar(value / largest)] for column, value in pairs]
    return [
        text(found.title(), "bold"),
        text(""),
        grid(rows, "<><"),
        *notes(_more(len(found.columns) - top) + found.notes()),
    ]


def drivers_values(found: Importance) -> dict[str, Any]:
    values = {field: getattr(found, field) for field in ["method", "measure", "rows", "noise_floor"]}
    return as_plain(values | {"columns": found.to_frame().to_dicts(), "notes": found.notes()})


def row_view(found: Contributions, number: int, prediction: Any, top: int) -> list[Any]:
    """From the baseline to the prediction, by the largest steps."""
    subject, baseline, values, outputs = _for_the_predicted(found, prediction)
    order = np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]
    cells, largest = found.data.row(0), np.abs(values).max(initial=0)

    def step(label: Any, value: str, size: float) -> list[Any]:
        effect = f"x {np.exp(size):.3f}" if found.are_factors else "+" * (size > 0) + figure(size)
        length = min(abs(size) / largest, 1)
        down, up = bar(length * (size < 0), "dark_orange", _SIDE), bar(length * (size > 0), "cyan", _SIDE)
        return [
            label,
            name(value, 22),
            effect,
            text(down.plain.replace("╸", "╺")[::-1].rjust(_SIDE), "dark_orange") + text("") + up,
        ]

    def level(label: str, raw: float) -> list[Any]:
        amount = float(finish(np.array([[raw]]), found.scale)[0]) if found.are_factors else raw
        return [
            text(label, "bold"),
            "" if found.classes is None else text(found.scale, "dim"),
            text(figure(amount), "bold"),
            "",
        ]

    steps = [step(name(found.columns[i], 22), value_in_words(cells[i]), float(values[i])) for i in order[:top]]
    if len(order) > top:
        steps.append(step(text(count(len(order) - top, "other column"), "dim"), "", float(values[order[top:]].sum())))
    rows = [level("baseline", baseline), *steps, level("prediction", baseline + float(values.sum()))]
    answer = figure(prediction) if found.classes is None else f"{prediction}, with a probability of {outputs:.1%}"
    remarks = [note for note in found.notes() if not note.startswith(("Baseline", "And "))]
    kind = "SHAP values" if found.method == "shap" else "Path contributions"
    return [
        text(f"Row {number:,}: {found.target or 'the target'} is predicted to be {answer}", "bold"),
        text(""),
        grid(rows, "<<><"),
        *notes([f"{kind}, for {subject}.", *remarks, _COUNTING]),
    ]


def row_values(found: Contributions, number: int, prediction: Any) -> dict[str, Any]:
    _, baseline, values, _ = _for_the_predicted(found, prediction)
    cells = found.data.row(0)
    columns = [
        {"column": found.columns[i], "value": cells[i], "contribution": values[i]}
        for i in np.argsort(-np.abs(values), kind="stable")
    ]
    answer = {"row": number, "target": found.target, "prediction": prediction}
    if found.classes is not None:
        answer["probabilities"] = dict(zip(found.classes.tolist(), found.prediction[0], strict=True))
    how = {"method": found.method, "approximate": found.approximate, "scale": found.scale, "baseline": baseline}
    return as_plain(answer | how | {"columns": columns})


def _for_the_predicted(found: Contributions, prediction: Any) -> tuple[str, float, np.ndarray, float]:
    subject, baseline, values, outputs = found.of_class(None if found.classes is None else prediction)
    return subject, baseline, values[0], float(outputs[0])


def _more(hidden: int) -> list[str]:
    return [f"And {count(hidden, 'more column')}; see --top or --json."] if hidden > 0 else []
