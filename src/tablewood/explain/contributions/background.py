"""The rows that stand in for unknown columns, where a part of the model has no trees."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.changes.detours import differs
from tablewood.explain.changes.sampling import generator, sample_rows, whole_number
from tablewood.explain.changes.tables import changeable, pickable, take_rows
from tablewood.explain.contributions import sampled
from tablewood.explain.contributions.rescaling import Shared
from tablewood.explain.mixture import Part
from tablewood.explain.subject import Subject
from tablewood.explain.wording import count
from tablewood.notices import quietly

_FEWEST_ROWS = 20  # a row that is its own background would get only zeros
_CANDIDATES = 1_000


@dataclass(frozen=True, eq=False)
class Sampler:
    subject: Subject
    table: Any  # of the background
    matrix: np.ndarray
    orders: np.ndarray  # each player's turn, in the walk from each background row

    def share(self, part: Part, X: Any, matrix: np.ndarray, players: np.ndarray) -> Shared:
        """The Shapley values of the part's term."""
        predict, table = partial(self._term, part), self.table
        if part.ask_table is not None:
            X, table = (self.subject.own_columns(changeable(one)) for one in (X, table))
        outputs = predict(self.matrix if part.ask_table is None else table)
        starts = sampled.representative(self.matrix, outputs, len(self.orders))
        if part.ask_table is None:
            return sampled.on_matrix(predict, matrix, self.matrix[starts], players, self.orders)
        return sampled.on_table(predict, X, take_rows(table, starts), self.orders)

    def describe(self, part: Part) -> str:
        return (
            f"those of {type(part.model).__name__} are sampled, from {2 * len(self.orders)} orders of the columns "
            f"and {count(min(len(self.orders), len(self.matrix)), 'background row')}"
        )

    def _term(self, part: Part, rows: Any) -> np.ndarray:
        return self.subject.parts.term(part, part.raw(rows) if part.ask_table is None else part.ask_table(rows))


def make_sampler(subject: Subject, X: Any, background: Any, n_players: int, orders: Any, random_state: Any) -> Sampler:
    """Without a `background`, X is its own."""
    random, table = generator(random_state), pickable(X if background is None else background)
    matrix = np.empty((0, 0))
    if len(table) >= _FEWEST_ROWS:
        table = take_rows(table, sample_rows(len(table), _CANDIDATES, random))
        with quietly():
            matrix = subject.matrix(table)
    if not differs(matrix, matrix[:1]).any():
        raise TablewoodError(
            f"A net, or a member without trees, is explained by comparison with typical rows, and needs {_FEWEST_ROWS} "
            "or more that are not all the same. Explain the rows within a larger table, or give a few hundred training "
            "rows as background=."
        )
    orders = sampled.default_orders(n_players) if orders is None else whole_number("orders", orders, 2)
    turns = np.tile(np.arange(n_players), (-(-orders // 2), 1))
    return Sampler(subject, table, matrix, random.permuted(turns, axis=1))
