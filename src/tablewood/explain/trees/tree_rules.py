"""One tree as a rule for each leaf, and as a drawing."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import numpy as np
import polars as pl

from tablewood.engine.predict import find_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import whole_number
from tablewood.explain.importance.labelled import read_truth
from tablewood.explain.result import Result
from tablewood.explain.scored import take_target
from tablewood.explain.subject import as_subject
from tablewood.explain.trees.conditions import Phrasebook, Turn
from tablewood.explain.trees.outline import Outline, outline_tree
from tablewood.explain.wording import count, figure
from tablewood.models.links import Scale, finish
from tablewood.models.single_tree import SingleTree
from tablewood.models.trees import TreeModel

_LEVELS_PRINTED, _LEVELS_DRAWN = 20, 3
_POINTS_DRAWN = 400
_MOST_NODES = 255


@dataclass(frozen=True, repr=False, eq=False)
class Rules(Result):
    rows_shown: ClassVar[int] = 32
    widest_cell: ClassVar[int | None] = None

    target: str
    classes: np.ndarray | None
    scale: Scale
    outline: Outline
    words: Phrasebook
    sizes: np.ndarray  # per leaf
    unit: str  # of the sizes: "rows", or "weight" where the tree drew or weighed its rows
    matrix: np.ndarray | None  # these three are of the rows given
    leaves: np.ndarray | None
    truth: np.ndarray | None  # amounts or class codes; NaN where there is none

    @property
    def n_leaves(self) -> int:
        return len(self.sizes)

    def title(self) -> str:
        return f"{self.target}: a tree of {self.n_leaves:,} {'leaf' if self.n_leaves == 1 else 'leaves'}"

    def notes(self) -> list[str]:
        notes = ["Rows are counted in the table given; predictions come from training."] * (self.matrix is not None)
        if self.n_leaves > self.rows_shown:
            notes.append(f"These are the {self.rows_shown} largest leaves; .to_frame() has all.")
        if (self._largest["rule"].str.contains(r'", \.{3} \([\d,]+ more\)')).any():
            notes.append("Long lists of levels are cut short here; .to_frame() has them whole.")
        return notes

    def to_frame(self) -> pl.DataFrame:
        """One row for each leaf, from left to right. `leaf` is the number that the model's `apply` gives."""
        return self._frame(np.arange(self.n_leaves), None)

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
            lines = [self._verdict(finish(raw[None], self.scale)[0]), count(round(size), "row")]
            lines[1] = lines[1] if self.unit == "rows" else f"weight {figure(size)}"
            if not is_open and len(leaves) > 1:
                lines[1] += f", {len(leaves):,} leaves below"
            condition = self.words.last_condition(node.path, _LEVELS_DRAWN) if node.path else "all rows"
            cloud = None if self.truth is None else Cloud(*self._cloud(leaves, node.split if is_open else None))
            boxes.append(Box(len(node.path), condition, lines, cloud))
        return draw_tree(ax, boxes, self.title(), self.target, self.classes)

    @cached_property
    def _largest(self) -> pl.DataFrame:
        places = np.argsort(-self.sizes[self.outline.leaves], kind="stable")[: self.rows_shown]
        return self._frame(np.sort(places), _LEVELS_PRINTED)

    def _frame(self, places: np.ndarray, most_levels: int | None) -> pl.DataFrame:
        leaves = self.outline.leaves[places]
        predicted = finish(self.outline.values(leaves), self.scale)
        columns: dict[str, Any] = {"leaf": leaves, self.unit: self.sizes[leaves], "prediction": predicted}
        if self.classes is not None:
            labels = self.classes[predicted.argmax(axis=1)].tolist()
            columns |= {"prediction": labels, "probability": predicted.max(axis=1)}
        texts = [self.words.rule(self.outline.path_to(leaf), most_levels) for leaf in leaves.tolist()]
        return pl.DataFrame(columns | {"rule": texts})

    def _verdict(self, predicted: Any) -> str:
        if self.classes is None:
            return f"{self.target} {figure(predicted)}"
        return f"{self.target} {self.classes[predicted.argmax()]} ({predicted.max():.0%})"

    def _cloud(self, leaves: np.ndarray, split: Turn | None) -> tuple[Any, ...]:
        """Some of a node's rows, with the extremes of the quantity that it splits, which is where mistakes show."""
        assert self.matrix is not None
        assert self.leaves is not None
        assert self.truth is not None
        rows = np.flatnonzero(np.isin(self.leaves, leaves) & ~np.isnan(self.truth))
        some = np.random.default_rng(0).permutation(rows)[:_POINTS_DRAWN]
        if split is None:
            return None, self.truth[some], np.nan, False, ("", "", "")
        values = self.matrix[:, split.feature]
        finite, ends = rows[np.isfinite(values[rows])], ["", ""]
        if len(finite):
            extremes = finite[[values[finite].argmin(), values[finite].argmax()]]
            some = np.union1d(some, extremes)
            if not self.words.lookup(split.feature):
                ends = [_brief(self.words.decode(split.feature, float(value))) for value in values[extremes]]
        labels = ends[0], self.words.features[split.feature].column, ends[1]
        return values[some], self.truth[some], split.threshold, split.gaps_right, labels


def rules(model: Any, X: Any = None, y: Any = None, *, tree: int | None = None) -> Rules:
    """A tablewood tree in words: print it, or `.plot()` it.

    Args:
        X: rows to count in each node, in place of the training rows, which a model does not keep.
        y: their targets, or the name of that column of X. The drawing then shows each node's data.
        tree: which tree of a forest, from 0.
    """
    subject = as_subject(model)
    model, trees = subject.model, subject.trees
    if not isinstance(model, TreeModel) or trees is None:
        raise TablewoodError(f"rules takes a tablewood tree, OneR or forest, not a {type(model).__name__}.")
    index = whole_number("tree", tree or 0, 0)
    if index >= trees.n_trees or (tree is None and trees.n_trees > 1):
        raise TablewoodError(f"This model has {count(trees.n_trees, 'tree')}. Choose one with tree=, counting from 0.")
    if X is None and y is not None:
        raise TablewoodError("y was given without X. Give the rows too.")
    outline = outline_tree(trees, index)
    target, matrix, leaves, truth, gaps = (
        subject.target_name or (y if isinstance(y, str) else "y"),
        None,
        None,
        None,
        None,
    )
    if X is None:
        counted = isinstance(model, SingleTree) and not (model.record_ and model.record_.weighted)
        counted = counted and getattr(model, "class_weight", None) is None
        sizes = outline.weights.round().astype(np.int64) if counted else outline.weights
    else:
        if y is not None:
            X, y, _ = take_target(model, X, y)
            values, known = read_truth(subject, y)
            truth = np.where(known, values, np.nan)
        matrix = subject.matrix(X)
        if truth is not None and len(truth) != len(matrix):
            raise TablewoodError(f"X has {len(matrix):,} rows, but y has {len(truth):,}. Give one per row.")
        leaves = find_leaves(outline.trees, matrix, subject.threads)[:, 0] - outline.first_leaf
        counted, sizes = True, np.bincount(leaves, minlength=len(outline.leaves))
        gaps = np.isnan(matrix).any(axis=0)
    words, unit = Phrasebook(model.schema_, trees.n_features, gaps), "rows" if counted else "weight"
    return Rules(target, subject.classes, subject.scale, outline, words, sizes, unit, matrix, leaves, truth)


def _brief(value: Any) -> str:
    return f"{value:%Y-%m-%d}" if hasattr(value, "year") else f"{value:.6g}"
