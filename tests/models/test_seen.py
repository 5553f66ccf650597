"""Training rows are known again in any order or selection, and new rows are not taken for them."""

import numpy as np
import pytest

import tablewood as tw
from tablewood.models.seen import learn_seen

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


@pytest.mark.parametrize("kind", [tw.ForestRegressor, tw.ForestClassifier, tw.BoostingRegressor])
def test_a_shuffled_or_filtered_training_table_is_scored_as_training(kind, tmp_path):
    sales = tw.demo_table(900).select("price", "model", "state", "hours", "sale_date", "product_size")
    target = "product_size" if kind is tw.ForestClassifier else "price"
    train, new = sales[:600], sales[600:]
    kind(n_estimators=5, n_jobs=1).fit(train.drop(target), train[target]).save(tmp_path / "model.tw")
    model = tw.load(tmp_path / "model.tw")
    for rows in (train.reverse(), train.filter(product_size="Medium"), sales):
        assert list(tw.evaluate(model, rows).sets) == ["training"]
    for rows in (new, sales[550:]):
        assert list(tw.evaluate(model, rows).sets) == ["validation"]


@pytest.mark.parametrize("n_rows", [30, 2_000, 60_000])
@pytest.mark.parametrize("patterns_per_row", [0.01, 0.5, 1, 3, 20, 1e6])
def test_new_rows_that_repeat_training_rows_by_chance_are_new(n_rows, patterns_per_row):
    rng = np.random.default_rng(n_rows)
    matrix = np.column_stack(np.divmod(rng.integers(n_rows * patterns_per_row + 2, size=2 * n_rows), 1000)) * 1.0
    values = matrix[:, 1] % 2
    seen = learn_seen(matrix[:n_rows], values[:n_rows], None)
    for size in (3, n_rows // 10, n_rows):
        assert not seen.has_most_of(matrix[-size:], values[-size:])
    if patterns_per_row >= 20 and n_rows > 30:
        assert seen.has_most_of(matrix[1:n_rows:2], values[1:n_rows:2])


def test_new_rows_of_a_sorted_table_of_few_patterns_are_not_taken_for_training_rows():
    def draw(rows):
        matrix = np.random.default_rng(rows).integers(12, size=(rows, 4)).astype(float)
        matrix = matrix[np.lexsort(matrix.T)]
        return matrix, matrix.sum(axis=1)

    assert not learn_seen(*draw(200_000), None).has_most_of(*draw(5_000))
