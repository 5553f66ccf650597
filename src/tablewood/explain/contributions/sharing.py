"""Sharing a model's raw outputs among the original columns, part by part."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from tablewood.engine.shapley.balance import balance
from tablewood.engine.shapley.sharing import Method, share_out
from tablewood.errors import TablewoodError
from tablewood.explain.contributions.background import Sampler, make_sampler
from tablewood.explain.contributions.rescaling import Shared, as_term, combined, ties_outputs, with_trend
from tablewood.explain.mixture import Part
from tablewood.explain.subject import Subject


@dataclass(frozen=True, eq=False)
class Sharing:
    subject: Subject
    method: Method
    players: np.ndarray  # of each feature
    pairs: list[list[int]]  # the columns behind each player that follows the columns
    sampler: Sampler | None  # for the parts without trees

    @property
    def approximation(self) -> str:
        """Why the contributions are approximate, as a sentence; empty where they are exact."""
        mixture, reasons = self.subject.parts, []
        for part in mixture.parts:
            if self.sampler is not None and part.trees is None:
                reasons.append(self.sampler.describe(part))
            elif not mixture.adds(part):
                reasons.append(f"those of {type(part.model).__name__} are rescaled from {part.scale}")
        reasons += ["all are rescaled by the trend's growth"] * mixture.grows
        return f"The contributions add up exactly, but each is approximate: {'; '.join(reasons)}." * bool(reasons)

    def share(self, X: Any, only: np.ndarray | None = None) -> Shared:
        """Values of shape (rows, columns, outputs). `only` chooses one output for each row."""
        found, done = [], 0
        for matrix in self.subject.matrices(X):
            found.append(self._share_block(X, matrix, None if only is None else only[done : done + len(matrix)]))
            done += len(matrix)
        values = found[0].values if len(found) == 1 else np.concatenate([one.values for one in found])
        n_columns = len(self.subject.column_features)
        for player, owners in enumerate(self.pairs, n_columns):
            values[:, owners] += values[:, player, None] / len(owners)
        return Shared(found[0].baseline, values[:, :n_columns], np.concatenate([one.total for one in found]), only)

    def _share_block(self, X: Any, matrix: np.ndarray, only: np.ndarray | None) -> Shared:
        """Only an imported model, which is all trees, has several blocks."""
        if not len(matrix):
            raise TablewoodError("X has no rows to explain. Give at least one.")
        mixture = self.subject.parts
        found = combined(mixture, [self._share_part(part, X, matrix, only).narrowed(only) for part in mixture.parts])
        if (trend := mixture.trend) is not None:
            found = with_trend(trend, found, matrix[:, trend.feature], self.players[trend.feature])
        balance(found.values, found.pick(found.total - found.baseline), self.subject.threads)
        return found

    def _share_part(self, part: Part, X: Any, matrix: np.ndarray, only: np.ndarray | None) -> Shared:
        if part.trees is None:
            assert self.sampler is not None
            return self.sampler.share(part, X, matrix, self.players)
        mixture, threads = self.subject.parts, self.subject.threads
        n_players, only = (
            len(self.subject.column_features) + len(self.pairs),
            None if ties_outputs(mixture, part) else only,
        )
        baseline, values = share_out(part.trees, matrix, self.players, n_players, self.method, threads, only)
        return as_term(mixture, part, Shared(baseline, values, part.raw(matrix, threads), only))


def prepare_sharing(
    subject: Subject, X: Any, method: Method, background: Any = None, orders: Any = None, random_state: Any = 0
) -> Sharing:
    treeless = [part.model for part in subject.require_parts("tw.contributions").parts if part.trees is None]
    if treeless and method == "path":
        raise TablewoodError(
            f'method="path" follows trees on the model\'s own features, and {type(treeless[0]).__name__} has none. '
            'Use method="shap".'
        )
    players, pairs = _players(subject)
    n_players = len(subject.column_features) + len(pairs)
    sampler = make_sampler(subject, X, background, n_players, orders, random_state) if treeless else None
    return Sharing(subject, method, players, pairs, sampler)


def _players(subject: Subject) -> tuple[np.ndarray, list[list[int]]]:
    """Each feature's player. The columns come first; then, for formulas, each pair of columns that one reads."""
    columns, players = subject.column_features.values(), np.zeros(len(subject.feature_names), np.int64)
    players[list(chain(*columns))] = np.repeat(np.arange(len(columns)), list(map(len, columns)))
    shared: list[list[int]] = []
    for feature in subject.derived_features:
        owners = [column for column, features in enumerate(columns) if feature in features]
        if len(owners) > 1:
            shared += [] if owners in shared else [owners]
            players[feature] = len(columns) + shared.index(owners)
    return players, shared
