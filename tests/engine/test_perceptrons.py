from itertools import pairwise

import numpy as np
import pytest

from tablewood.engine.perceptrons.finding import find
from tablewood.engine.perceptrons.forward import Perceptrons

NETS, SLOTS, NUMBERS = 3, 11, 4
each_shape = pytest.mark.parametrize(
    ("n_dense", "n_lookups", "layers"),
    [(9, 2, [13, 6, 1]), (5, 0, [1, 40]), (0, 3, [7, 5, 12, 2]), (0, 0, [4, 1]), (200, 1, [128, 128, 150])],
)


def random_nets(n_dense, n_lookups, layers, n_rows=101):
    random = np.random.default_rng(0)
    sizes = [n_dense + NUMBERS * n_lookups, *layers]
    weights = [random.normal(0, (given + 1) ** -0.5, (NETS, out, given)) for given, out in pairwise(sizes)]
    biases = [random.normal(size=(NETS, out, 1)) for out in layers]
    embeddings = random.normal(size=(SLOTS * bool(n_lookups), NETS, NUMBERS))
    rows = random.normal(size=(n_dense, n_rows)), random.integers(SLOTS, size=(n_rows, n_lookups))
    return (weights, biases, embeddings), *rows


@each_shape
def test_the_mean_is_that_of_matrix_products_in_float64(n_dense, n_lookups, layers):
    (weights, biases, embeddings), dense, slots = random_nets(n_dense, n_lookups, layers)
    outputs = []
    for net in range(NETS):
        values = np.vstack([dense, *(embeddings[column, net].T for column in slots.T)])
        for layer, bias in zip(weights, biases, strict=True):
            values = np.maximum(output := layer[net] @ values + bias[net], 0)
        outputs.append(output.T)
    mean = Perceptrons.pack(weights, biases, embeddings).mean(dense, slots)
    np.testing.assert_allclose(mean, np.mean(outputs, axis=0), atol=1e-5)


@each_shape
def test_a_rows_result_is_the_same_to_the_last_bit_in_any_batch(n_dense, n_lookups, layers):
    parts, dense, slots = random_nets(n_dense, n_lookups, layers)
    nets, order = Perceptrons.pack(*parts), np.random.default_rng(0).permutation(len(slots))
    together = nets.mean(dense, slots)
    for rows in order, order[:33], order[:0], *order[:, None]:
        np.testing.assert_array_equal(nets.mean(dense[:, rows], slots[rows]), together[rows])


def test_the_largest_weights_that_a_file_may_hold_give_finite_outputs():
    (weights, biases, embeddings), dense, slots = random_nets(9, 2, [30] * 12 + [2])
    nets = Perceptrons.pack([1e6 * np.sign(layer) for layer in weights], biases, embeddings)
    assert np.isfinite(nets.mean(1e18 * np.sign(dense), slots)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 7, 64, 301])
def test_values_are_found_where_a_dictionary_finds_them(count, dtype):
    known = np.arange(count) / 10 - 2  # float32 holds only some of these
    values = np.concatenate((known, known + 0.05, [np.nan, np.inf, -np.inf, -3, -0.0])).astype(dtype)
    places = {value: place for place, value in enumerate(known.tolist())}
    assert find(known, values).tolist() == [places.get(value, -1) for value in values.tolist()]
