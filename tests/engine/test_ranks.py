"""Ranks agree with NumPy's sorted distinct values."""

import numpy as np
import pytest

from tablewood.engine.ranks import GAP, MAX_LEVELS, rank_matrix


def column_of(ranks, feature, n_rows):
    place = list(ranks.columns["feature"]).index(feature)
    column = ranks.columns[place]
    memory = {1: ranks.bytes, 2: ranks.shorts, 4: ranks.words}[column["width"]]
    by_column = memory[column["start"] :][:n_rows].astype(int)
    if len(ranks.by_row):
        np.testing.assert_array_equal(ranks.by_row[place :: ranks.stride][:n_rows].astype(int) - GAP, by_column)
    return by_column


def dense_ranks(values):
    return np.where(np.isnan(values), 0, np.searchsorted(np.unique(values), values) + 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_ranks_count_the_distinct_values_in_order(dtype, layout):
    rng = np.random.default_rng(0)
    special = [0.0, -0.0, 1e-7, np.inf, -np.inf, np.nan, 20180130, 20180131]
    columns = [rng.integers(0, levels, 3001) for levels in (1, 2, 255, 256, 257, 2000)]
    columns += [rng.normal(size=3001), rng.choice(special, 3001), np.full(3001, np.nan)]
    matrix, order = np.array(np.column_stack(columns * 3), dtype, order=layout), rng.permutation(3001).astype(np.uint32)
    ranks = rank_matrix(matrix, order, exact=False, threads=2)
    for feature, values in enumerate(matrix.T):
        np.testing.assert_array_equal(column_of(ranks, feature, 3001), dense_ranks(values)[order])


def test_only_the_exhaustive_search_keeps_more_levels_than_fit_in_16_bits():
    values = np.random.default_rng(0).normal(size=150_000)
    values[::100] = np.nan
    order = np.arange(len(values), dtype=np.uint32)
    exact, merged = (column_of(rank_matrix(values[:, None], order, flag, 1), 0, len(values)) for flag in (True, False))
    np.testing.assert_array_equal(exact, dense_ranks(values))
    np.testing.assert_array_equal(merged == 0, np.isnan(values))
    assert (np.diff(merged[np.argsort(exact)]) >= 0).all()
    assert merged.max() == MAX_LEVELS
    assert np.bincount(merged)[1:].max() <= 3
