"""Rows of one group are out of bag together, so what they share cannot flatter a score."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.job import make_job
from tablewood.models.own_rows import own_training_rows
from tablewood.table.schema import learn_schema
from tablewood.table.typed import type_table

RANDOM = np.random.default_rng(0)
GROUPS = RANDOM.permutation(np.repeat(np.arange(300), 5))
X, NOISE = RANDOM.normal(size=(300, 4))[GROUPS], RANDOM.normal(size=300)[GROUPS]
TABLE = pl.DataFrame({"shop": [f"shop {group % 100}" for group in GROUPS], "x": X[:, 0]})


def forest(**options):
    return tw.ForestRegressor(50, random_state=0, n_jobs=1, **options)


@pytest.mark.parametrize("weights", [None, RANDOM.uniform(0.2, 3, len(GROUPS))])
def test_repeated_rows_flatter_the_score_unless_they_are_grouped(weights):
    y = X[:, 0] + NOISE  # at best, half of the variance can be explained
    assert forest(oob_score=True).fit(X, y, weights).oob_score_ > 0.8
    assert 0.25 < forest(oob_score=True).fit(X, y, weights, groups=GROUPS).oob_score_ < 0.55


def test_the_means_of_text_levels_do_not_carry_a_group_s_noise():
    table = TABLE.select("shop")
    assert forest(oob_score=True).fit(table, NOISE).oob_score_ > 0.15
    assert forest(oob_score=True).fit(table, NOISE, groups=GROUPS).oob_score_ < 0


@pytest.mark.parametrize("level_size", [20, 600])
def test_a_group_s_targets_do_not_reach_its_own_means_even_in_a_common_level(level_size):
    levels, groups = np.arange(6000) // level_size, np.arange(6000) // (level_size // 2)
    table, y = type_table({"shop": [f"shop {level}" for level in levels]}), levels % 3 + RANDOM.normal(0, 0.1, 6000)

    def own_mean(target):
        schema, matrix = learn_schema(table, target, groups=groups)
        return matrix[0, [feature.part for feature in schema.features].index("mean")]

    assert abs(own_mean(y + (groups == 0)) - own_mean(y)) < 0.06  # the overall mean moves by 0.05 at most


def test_a_saved_forest_finds_its_grouped_bags_again(tmp_path):
    y = np.where(np.arange(len(X)) % 50 == 1, np.nan, X[:, 0] + NOISE)
    with pytest.warns(tw.TablewoodWarning, match="left out"):
        model = forest(oob_score=True).fit(TABLE, y, groups=[f"g{group}" for group in GROUPS])
    model.save(tmp_path / "model.tw")
    own = own_training_rows(tw.load(tmp_path / "model.tw"), TABLE, y)
    found = mean_of_leaves(model.ensemble_, own.matrix, 1, own.wanted)[:, 0]
    np.testing.assert_array_equal(found, model.oob_prediction_[own.used])


def test_a_blend_s_forest_is_held_out_by_group():
    model = forest()
    job = make_job(*model._choose_training(X, NOISE, None, GROUPS, "y"), 0, None, "")
    assert abs(np.corrcoef(model._learn(job).held_out[:, 0], job.held_rows.values)[0, 1]) < 0.2


def test_groups_of_one_row_change_nothing():
    alone = forest().fit(TABLE, NOISE, groups=RANDOM.permutation(len(X)))
    np.testing.assert_array_equal(alone.predict(TABLE), forest().fit(TABLE, NOISE).predict(TABLE))


def test_trees_cannot_be_added_with_other_groups_under_one_score():
    model = forest(oob_score=True, warm_start=True).fit(X, NOISE, groups=GROUPS).set_params(n_estimators=60)
    with pytest.raises(tw.TablewoodError, match="groups"):
        model.fit(X, NOISE)
    assert model.fit(X, NOISE, groups=GROUPS).oob_score_ < 0.05


@pytest.mark.parametrize(
    ("groups", "message"),
    [(GROUPS[1:], "one value for each"), ("shop", "names no column"), (0 * GROUPS, "one group")],
)
def test_unusable_groups_are_refused(groups, message):
    with pytest.raises(tw.TablewoodError, match=message):
        forest().fit(X, NOISE, groups=groups)
