"""What a study comes to, in plain sentences and in the target's own units."""

from collections.abc import Mapping

import numpy as np

from tablewood.explain.wording import count, figure
from tablewood.workflow.finishing.estimating import looks_promising
from tablewood.workflow.finishing.validation import Validation
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.records import Findings, listed

_LOPSIDED = 0.8  # the share of the largest class from which rows right says little


def write_verdict(
    found: Validation, has_signal: bool, recipe: Recipe, findings: Findings, importances: Mapping[str, float]
) -> tuple[str, ...]:
    describe = _of_no_signal if not has_signal else _of_classes if found.scored.n_classes else _of_amounts
    target, sentences = found.scored.target, [describe(found)]
    if leaks := [name for name, why in recipe.dropped.items() if why == "leak"]:
        verbs = ("gives", "was") if len(leaks) == 1 else ("give", "were")
        sentences.append(f"{listed(leaks)} {verbs[0]} {target} away, and {verbs[1]} left out.")
    suspects = {name for one in findings if one.kind == "suspect" and one.severity != "low" for name in one.columns}
    if doubted := [name for name in importances if name in suspects]:
        sentences.append(f"Check that {listed(doubted)} will be known when a prediction is needed.")
    if has_signal:
        sentences.append(_of_columns(importances))
    return tuple(sentences)


def _of_columns(importances: Mapping[str, float]) -> str:
    least = max(0.02, max(importances.values()) / 5)
    top = [name for name, share in list(importances.items())[:3] if share >= least]
    if len(top) == len(importances):
        return f"It uses only {listed(top)}."
    return f"It uses {count(len(importances), 'column')}" + f", above all {listed(top)}" * bool(top) + "."


def _of_no_signal(found: Validation) -> str:
    scored = found.scored
    if np.ptp(scored.truth) == 0:
        return (
            f"The score cannot show whether the model has learned anything: on {_rows(found)}, {scored.target} is "
            f"always {scored.labels[0]}."
        )
    if looks_promising(found):
        few = "groups" if scored.binding_groups is not None else "rows"
        return (
            f"On {_rows(found)}, the model predicted {scored.target} better than always giving the same answer, but "
            f"so few {few} cannot rule out chance."
        )
    return (
        f"There is nothing to learn here: on {_rows(found)}, the model predicted {scored.target} no better than "
        "always giving the same answer, as far as those rows can show."
    )


def _of_amounts(found: Validation) -> str:
    scored = found.scored
    misses, plain = (np.abs(one - scored.truth) for one in (found.predictions, found.constants))
    half, most = np.quantile(misses, [0.5, 0.9], weights=scored.weights, method="inverted_cdf")
    usual = np.quantile(plain, 0.5, weights=scored.weights, method="inverted_cdf")
    return (
        f"On {_rows(found)}, half of the model's predictions of {scored.target} were within {_amount(half)} of the "
        f"truth, and nine in ten within {_amount(most)}. Guessing one number for all gets half within {_amount(usual)}."
    )


def _of_classes(found: Validation) -> str:
    scored, shares = found.scored, found.constants.mean(axis=0)
    assert scored.classes is not None
    labels, weights = scored.classes.tolist(), np.ones(len(scored)) if scored.weights is None else scored.weights
    right = np.average(found.predictions.argmax(axis=1) == scored.truth, weights=weights)
    usual = np.average(scored.truth == shares.argmax(), weights=weights)
    sentence = (
        f"On {_rows(found)}, the model predicted {scored.target} correctly {right:.1%} of the time. Always answering "
        f"{labels[shares.argmax()]} is right {usual:.1%} of the time."
    )
    is_rare = (scored.truth == shares.argmin()) * weights
    if len(labels) == 2 and shares.max() >= _LOPSIDED and is_rare.any():
        order = np.argsort(-found.predictions[:, shares.argmin()], kind="stable")
        caught = is_rare[order][np.cumsum(weights[order]) <= weights.sum() / 10].sum() / is_rare.sum()
        sentence += (
            f" The tenth of the rows that it ranks highest holds {caught:.0%} of those with {labels[shares.argmin()]}."
        )
    return sentence


def _rows(found: Validation) -> str:
    return f"{count(len(found.scored), 'row')} that it had not seen"


def _amount(value: float) -> str:
    return figure(value) if value >= 999.95 else f"{value:.3g}"
