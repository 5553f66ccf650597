"""A forest knows its training table, and rebuilds exactly the out-of-bag view that it had while fitting."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.demo import truths
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.own_rows import own_training_rows

TABLE = tw.demo_table(1500)
X, Y = TABLE.drop(truths.TARGET), TABLE[truths.TARGET].to_numpy().astype(float)


def out_of_bag(forest, own):
    return mean_of_leaves(forest.ensemble_, own.matrix, 1, own.wanted)[:, 0]


def test_the_view_survives_the_model_file_and_another_column_order(tmp_path):
    forest = tw.ForestRegressor(40, oob_score=True, random_state=0).fit(X, Y)
    forest.save(tmp_path / "model.tw")
    own = own_training_rows(tw.load(tmp_path / "model.tw"), TABLE.select(TABLE.columns[::-1]), Y)
    np.testing.assert_array_equal(out_of_bag(forest, own), forest.oob_prediction_)


def test_the_model_of_a_study_knows_its_table():
    model = tw.fit(TABLE, truths.TARGET, metric="rmsle", ignore=[X.columns[0], truths.TIME], effort="quick").model
    assert len(own_training_rows(model, TABLE, Y).used) == len(TABLE)


@pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
def test_weights_must_be_given_again():
    weights, y = np.arange(len(Y)) % 3, np.where(np.arange(len(Y)) % 50 == 1, np.nan, Y)
    forest = tw.ForestRegressor(60, oob_score=True, random_state=0).fit(X, y, weights)
    own = own_training_rows(forest, X, y, weights)
    np.testing.assert_array_equal(own.used, np.flatnonzero((weights > 0) & ~np.isnan(y)))
    np.testing.assert_array_equal(out_of_bag(forest, own), forest.oob_prediction_[own.used])
    with pytest.raises(tw.TablewoodError, match="sample_weight"):
        own_training_rows(forest, X, y)


def test_other_tables_and_unbagged_forests_are_not_taken_for_it():
    forest = tw.ForestRegressor(5, random_state=0).fit(X, Y)
    assert own_training_rows(forest, X[1:], Y[1:]) is None
    assert own_training_rows(forest, X.with_columns(pl.all().reverse()), Y) is None
    assert own_training_rows(tw.ForestRegressor(2, bootstrap=False).fit(X, Y), X, Y) is None
