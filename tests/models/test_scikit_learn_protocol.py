import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import tablewood as tw
from tablewood.demo import truths

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
NO_BOOTSTRAP_MEETS = {"check_sample_weight_equivalence_on_dense_data": "repeating a row changes the random draws"}
BOOSTING = tw.BoostingRegressor(8, learning_rate=0.5), tw.BoostingClassifier(8, learning_rate=0.5)


@parametrize_with_checks(
    [
        tw.ForestRegressor(10),
        tw.ForestClassifier(10),
        *BOOSTING,
        tw.BlendRegressor(["forest", BOOSTING[0]]),
        tw.BlendClassifier(["forest", BOOSTING[1]]),
    ],
    expected_failed_checks=lambda _: NO_BOOTSTRAP_MEETS,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_raw_frame_goes_through_a_pipeline_a_grid_search_clone_and_pickle():
    X = tw.demo_table(900).to_pandas()
    y = X.pop(truths.TARGET)
    pipeline = make_pipeline(FunctionTransformer(), tw.ForestRegressor(15, random_state=0))
    search = GridSearchCV(pipeline, {"forestregressor__max_depth": [1, None]}, cv=3).fit(X, y)
    assert search.best_params_ == {"forestregressor__max_depth": None}
    best = search.best_estimator_
    np.testing.assert_array_equal(clone(best).fit(X, y).predict(X), best.predict(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(best)).predict(X), best.predict(X))
    assert list(best[-1].feature_names_in_) == list(X.columns)
    assert best[-1].feature_importances_.shape == (X.shape[1],)
