"""One tree as a rule for each leaf, and as a drawing."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from tablewood.engine.predict import find_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import whole_number
from tablewood.explain.changes.tables import opened
from tablewood.explain.kinds import averages_trees, counts_rows
from tablewood.explain.result import Result
from tablewood.explain.scored import read_truth, take_target
from tablewood.explain.subject import Subject, as_subject
from tablewood.explain.trees.conditions import Phrasebook, Turn
from tablewood.explain.trees.imported import ImportedPhrasebook
from tablewood.explain.trees.outline import Outline, outline_tree
from tablewood.explain.wording import count, figure
from tablewood.models.imported.columns import NumericColumns
from tablewood.models.links import Scale, finish
from tablewood.models.trees import TreeModel
from tablewood.table.encoders.text import TextEncoder
from tablewood.table.schema import Schema

_LEVELS_PRINTED, _LEVELS_DRAWN = 20, 3
_POINTS_DRAWN = 400
_MOST_NODES = 255


class _Rows(NamedTuple):
    """The rows given."""

    matrix: np.ndarray
    leaves: np.ndarray
    truth: np.ndarray | None  # amounts or class codes; NaN where a row has none


@dataclass(frozen=True, repr=False, eq=False)
class Rules(Result):
    rows_shown: ClassVar[int] = 32
    widest_cell: ClassVar[int | None] = None

    target: str
    classes: np.ndarray | None
    scale: Scale
    is_boosted: bool  # then a leaf predicts nothing, but adds to a sum
    outline: Outline
    words: Phrasebook
    sizes: np.ndarray  # per leaf: whole numbers of rows, or weights where the tree drew or weighed its rows
    data: _Rows | None

    @property
    def unit(self) -> str:
        return "rows" if self.sizes.dtype.kind == "i" else "weight"

    @property
    def n_leaves(self) -> int:
        return len(self.sizes)

    def title(self) -> str:
        return f"{self.target}: a tree of {self.n_leaves:,} {'leaf' if self.n_leaves == 1 else 'leaves'}"

    def notes(self) -> list[str]:
        notes = ["Rows are counted in the table given; predictions come from training."] * (self.data is not None)
        if self.is_boosted:
            notes.append(
                f"The trees add up on the {self.scale} scale{self._class_added_to}. "
                "Each holds an equal share of the starting value."
            )
        if self.n_leaves > self.rows_shown:
            notes.append(f"These are the {self.rows_shown} largest leaves; .to_frame() has all.")
        if (self._largest["rule"].str.contains(r'", \.{3} \([\d,]+ more\)')).any():
            notes.append("Long lists of levels are cut short here; .to_frame() has them whole.")
        return notes

    def to_frame(self) -> pl.DataFrame:
        """One row for each leaf, from left to right. `leaf` is the number that our `apply` gives."""
        return self._frame(self.outline.leaves, list(self.outline.rules(self.words)))

    def shown(self) -> pl.DataFrame:
        return self._largest

    def plot(self, ax: Any = None, depth: int = 4) -> Any:
        """The tree down to `depth` splits. Given X and y, each node shows the target against what it splits."""
        from tablewood.plots.tree import Box, Cloud, draw_tree

        depth = whole_number("depth", depth, 1)
        nodes, boxes = list(islice(self.outline.nodes(depth), _MOST_NODES + 1)), []
        if len(nodes) > _MOST_NODES:
            raise TablewoodError(f"At depth={depth} the drawing has over {_MOST_NODES} nodes. Choose a smaller depth.")
        for node in nodes:
            leaves = self.outline.leaves[node.first : node.end]
            is_open = node.split is not None and len(node.path) < depth
            raw = np.average(self.outline.values(leaves), axis=0, weights=self.outline.weights[leaves])
            size = self.sizes[leaves].sum()
            lines = [self._verdict(raw), count(round(size), "row")]
            lines[1] = lines[1] if self.unit == "rows" else f"weight {figure(size)}"
            if not is_open and len(leaves) > 1:
                lines[1] += f", {len(leaves):,} leaves below"
            condition = self.words.last_condition(node.path, _LEVELS_DRAWN) if node.path else "all rows"
            cloud = self._cloud(leaves, node.split if is_open else None)
            boxes.append(Box(len(node.path), condition, lines, Cloud(*cloud) if cloud else None))
        return draw_tree(ax, boxes, self.title(), self.target, self.classes)

    @cached_property
    def _largest(self) -> pl.DataFrame:
        places = np.argsort(-self.sizes[self.outline.leaves], kind="stable")[: self.rows_shown]
        leaves = self.outline.leaves[np.sort(places)]
        return self._frame(
            leaves, [self.words.rule(self.outline.path_to(at), _LEVELS_PRINTED) for at in leaves.tolist()]
        )

    def _frame(self, leaves: np.ndarray, texts: list[str]) -> pl.DataFrame:
        outcomes = self._outcomes(self.outline.values(leaves))
        return pl.DataFrame({"leaf": leaves, self.unit: self.sizes[leaves], **outcomes, "rule": texts})

    def _outcomes(self, raw: np.ndarray) -> dict[str, Any]:
        if self.is_boosted:  # an ensemble takes the mean of its trees, and a boosted tree has one output
            return {"adds": raw.sum(axis=1) / self.outline.n_trees}
        predicted = finish(raw, self.scale)
        if self.classes is None:
            return {"prediction": predicted}
        return {"prediction": self.classes[predicted.argmax(axis=1)].tolist(), "probability": predicted.max(axis=1)}

    def _verdict(self, raw: np.ndarray) -> str:
        value, *chance = (column[0] for column in self._outcomes(raw[None]).values())
        if chance:
            return f"{self.target} {value} ({chance[0]:.0%})"
        return f"{'adds' if self.is_boosted else self.target} {figure(value)}"

    @property
    def _class_added_to(self) -> str:
        if self.classes is None:
            return ""
        trees = self.outline.trees
        code = 1 if trees.n_outputs == 1 else trees.entry_outputs[self.outline.first_leaf]
        return f", this one for class {self.classes[code]}"

    def _cloud(self, leaves: np.ndarray, split: Turn | None) -> tuple[Any, ...] | None:
        """Some of a node's rows, with the extremes of the quantity that it splits, which is where mistakes show."""
        if self.data is None or (truth := self.data.truth) is None:
            return None
        rows = np.flatnonzero(np.isin(self.data.leaves, leaves) & ~np.isnan(truth))
        some = np.random.default_rng(0).permutation(rows)[:_POINTS_DRAWN]
        if split is None:
            return None, truth[some], np.nan, False, ("", "", "")
        values = self.data.matrix[:, split.feature]
        finite, ends = rows[np.isfinite(values[rows])], ["", ""]
        if len(finite):
            extremes = finite[[values[finite].argmin(), values[finite].argmax()]]
            some = np.union1d(some, extremes)
            if not self.words.lookup(split.feature):
                ends = [_brief(self.words.decode(split.feature, float(value))) for value in values[extremes]]
        labels = ends[0], self.words.features[split.feature].column, ends[1]
        return values[some], truth[some], split.threshold, split.gaps_right, labels


def rules(model: Any, X: Any = None, y: Any = None, *, tree: int | None = None) -> Rules:
    """One tree of any model of trees, in words: print it, or `.plot()` it.

    Args:
        X: rows to count in each node, in place of the training rows, which a model does not keep.
        y: their targets, or the name of that column of X. The drawing then shows each node's data.
        tree: which tree of a forest or a boosted model, from 0.
    """
    if X is None and y is not None:
        raise TablewoodError("y was given without X. Give the rows too.")
    X, target = opened(model, X), "y"
    if y is not None:
        X, y, target = take_target(model, X, y)
    subject = as_subject(model, X)
    trees, index = subject.require_trees("Listing rules"), whole_number("tree", tree or 0, 0)
    if index >= trees.n_trees or (tree is None and trees.n_trees > 1):
        raise TablewoodError(f"This model has {count(trees.n_trees, 'tree')}. Choose one with tree=, counting from 0.")
    outline, data = outline_tree(trees, index), None
    if X is not None:
        data = _read_rows(subject, outline, X, y)
        sizes = np.bincount(data.leaves, minlength=len(outline.leaves))
    else:
        sizes = outline.weights.round().astype(np.int64) if counts_rows(subject.model) else outline.weights
    words, is_boosted = _phrasebook(subject, X, data), not averages_trees(subject.model)
    target = subject.target_name or target
    return Rules(target, subject.classes, subject.scale, is_boosted, outline, words, sizes, data)


def _read_rows(subject: Subject, outline: Outline, X: Any, y: Any) -> _Rows:
    matrix, truth = subject.matrix(X), None
    if y is not None:
        values, known = read_truth(subject, y)
        if len(truth := np.where(known, values, np.nan)) != len(matrix):
            raise TablewoodError(f"X has {len(matrix):,} rows, but y has {len(truth):,}. Give one per row.")
    return _Rows(matrix, find_leaves(outline.trees, matrix, subject.threads)[:, 0] - outline.first_leaf, truth)


def _phrasebook(subject: Subject, X: Any, data: _Rows | None) -> Phrasebook:
    reader, width = subject.reader, len(subject.feature_names)
    gaps = None if data is None else np.isnan(data.matrix).any(axis=0)
    if isinstance(subject.model, TreeModel):
        schema = subject.model.schema_
        return Phrasebook(schema, width, gaps, () if X is None or schema is None else _unseen(subject, schema, X))
    assert isinstance(reader, NumericColumns)
    return ImportedPhrasebook(None, width, gaps if reader.takes_gaps else np.zeros(width, bool), columns=reader)


def _unseen(subject: Subject, schema: Schema, X: Any) -> set[str]:
    """The columns of levels in which X has something that training never showed."""
    texts = [one for one in schema.encoders if isinstance(one, TextEncoder) and one.lookups]
    found: Counter[Any] = Counter()
    for encoder, values in zip(texts, subject.values_of(X, [one.name for one in texts]), strict=True):
        for value in values.unique():
            encoder.encode_cell(value, found)
    return {column for column, _ in found}


def _brief(value: Any) -> str:
    return f"{value:%Y-%m-%d}" if hasattr(value, "year") else f"{value:.6g}"
