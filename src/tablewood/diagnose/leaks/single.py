"""Searching the columns one at a time."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.leaks.amounts import gives_amount
from tablewood.diagnose.leaks.classes import gives_classes
from tablewood.diagnose.leaks.clue import Clue, Grade, beats_chance
from tablewood.diagnose.leaks.sample import Sample
from tablewood.explain.wording import percent
from tablewood.table.parsing.words import show

_WORD = re.compile(r"[^\W\d_]+")
_FREE_TEXT = 50  # levels


def gives_target(field: Field, sample: Sample, tries: int, subject: str = "") -> Clue | None:
    return (gives_classes if sample.n_classes else gives_amount)(field, sample, tries, subject)


def single_clues(sample: Sample) -> Iterator[Clue]:
    tries = len(sample.fields)
    for field in sample.fields:
        clues = [gives_target(field, sample, tries)]
        if sample.n_classes and len(field.labels) > _FREE_TEXT:
            clues += [gives_classes(view, sample, tries, subject) for view, subject in _words(field)]
        if field.is_id:
            clues.append(_telling_id(field, sample, tries))
        if best := max(filter(None, clues), key=lambda clue: clue.grade, default=None):
            yield best


def _words(field: Field) -> Iterator[tuple[Field, str]]:
    """Notes that differ in every row may still begin or end with the outcome."""
    words = [_WORD.findall(label.lower()) for label in field.labels]
    for place, part in (("first", slice(1)), ("second", slice(1, 2)), ("last", slice(-1, None))):
        labels, codes = np.unique(["".join(found[part])[:40] for found in words], return_inverse=True)
        if 1 < len(labels) <= _FREE_TEXT:
            values = np.append(codes, np.nan)[np.where(field.known, field.values, -1).astype(np.intp)]
            yield Field(field.name, "levels", values, labels.tolist()), f"The {place} word of {show([field.name])}"


def _telling_id(field: Field, sample: Sample, tries: int) -> Clue | None:
    """An id should say nothing. It does where rows with neighbouring ids have like targets."""
    rows = sample.witnesses(field)
    rows = rows[field.known[rows]]
    rows = rows[np.unique(field.values[rows], return_index=True)[1]]
    target = sample.target.take(rows)
    if len(rows) < max(30, field.known.sum() / 2) or not target.varies:
        return None
    if sample.n_classes:
        unexplained = (np.diff(target.codes) != 0).mean() / (1 - np.square(target.counts / len(rows)).sum())
    else:
        unexplained = np.square(np.diff(target.ranks)).mean() / (2 * target.ranks.var())
    effective = min(len(rows), 2 * (len(rows) - target.counts.max()))
    if unexplained > 0.8 or not beats_chance(effective * (1 - unexplained) ** 2 / 2, tries):
        return None
    message = (
        f"{show([field.name])} looks like an id, yet its order explains {percent(1 - unexplained)} of "
        f"{show([target.name])}: rows that were numbered together are alike."
    )
    clue = Clue((field.name,), "order", Grade.WEAK, float(unexplained), message)
    return replace(clue, grade=Grade.CERTAIN) if sample.n_classes and unexplained <= 0.05 else clue
