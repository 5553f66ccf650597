"""TableEncoder among scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import tablewood as tw


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    shop, size = rng.integers(20, size=400), rng.normal(size=400)
    table = pd.DataFrame({"shop": [f"s{one}" for one in shop], "size": size}, index=np.arange(400) * 2)
    return table.mask(rng.random(table.shape) < 0.02), rng.normal(size=20)[shop] * 3 + size


@pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
@parametrize_with_checks([tw.TableEncoder()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_linear_model_learns_from_a_raw_table(sales):
    pipeline = make_pipeline(tw.TableEncoder(preparation=tw.Preparation(fill="median")), Ridge())
    assert cross_val_score(pipeline, *sales).mean() > 0.9


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_output_frames_carry_the_feature_names(sales, library):
    encoder = tw.TableEncoder().set_output(transform=library)
    for frame in (encoder.fit_transform(*sales), encoder.transform(sales[0])):
        assert list(frame.columns) == ["shop", "shop.mean", "shop.count", "size"]
        assert library != "pandas" or frame.index.equals(sales[0].index)


def test_clone_and_pickle_give_the_same_matrix(sales):
    encoder = tw.TableEncoder(kinds={"shop": "category"}).fit(*sales)
    for copy in (clone(encoder).fit(*sales), pickle.loads(pickle.dumps(encoder))):
        np.testing.assert_array_equal(copy.transform(sales[0]), encoder.transform(sales[0]))
    with pytest.raises(NotFittedError):
        clone(encoder).transform(sales[0])


def test_rows_without_a_target_are_encoded_as_new_rows(sales):
    table, target = sales
    encoder = tw.TableEncoder()
    matrix = encoder.fit_transform(table, [None] * 10 + ["high" if one > 0 else "low" for one in target[10:]])
    np.testing.assert_array_equal(matrix[:10], encoder.transform(table[:10]))


def test_an_array_takes_its_names_from_the_caller(sales):
    encoder = tw.TableEncoder().fit(sales[0].to_numpy())
    assert encoder.get_feature_names_out(["a", "b"]).tolist() == ["a", "a.count", "b"]
