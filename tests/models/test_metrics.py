import numpy as np
import pytest
from sklearn import metrics as oracle
from sklearn.dummy import DummyClassifier

from tablewood import TablewoodError
from tablewood.models.metrics import METRICS, find_metric


def classified(classes, rows=300):
    """Coarse probabilities, so that there are ties and zeros."""
    random = np.random.default_rng(classes)
    votes = random.multinomial(8, np.ones(classes) / classes, rows) / 8
    return np.where(random.random(rows) < 0.5, votes.argmax(axis=1), random.integers(classes, size=rows)), votes


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("rmse", oracle.root_mean_squared_error),
        ("rmsle", oracle.root_mean_squared_log_error),
        ("mae", oracle.mean_absolute_error),
        ("r2", oracle.r2_score),
    ],
)
def test_regression_metrics_agree_with_scikit_learn(name, reference):
    truth, predicted = np.random.default_rng(0).lognormal(3, 1, (2, 200))
    assert METRICS[name](truth, predicted) == pytest.approx(reference(truth, predicted))


@pytest.mark.parametrize("classes", [2, 5])
def test_classification_metrics_agree_with_scikit_learn(classes):
    codes, votes = classified(classes)
    area = oracle.roc_auc_score(codes, votes[:, 1] if classes == 2 else votes, multi_class="ovr")
    assert METRICS["auc"](codes, votes) == pytest.approx(area)
    assert METRICS["log_loss"](codes, votes) == pytest.approx(oracle.log_loss(codes, votes))
    assert METRICS["accuracy"](codes, votes) == oracle.accuracy_score(codes, votes.argmax(axis=1))


def test_a_class_absent_from_the_rows_does_not_shift_the_others():
    codes, votes = classified(4)
    codes, votes = codes[codes != 1], votes[codes != 1]
    areas = [oracle.roc_auc_score(codes == code, votes[:, code]) for code in (0, 2, 3)]
    assert METRICS["auc"](codes, votes) == pytest.approx(np.mean(areas))
    assert METRICS["log_loss"](codes, votes) == pytest.approx(oracle.log_loss(codes, votes, labels=range(4)))


def test_a_score_that_is_undefined_is_nan():
    assert np.isnan(METRICS["auc"]([1, 1], [[0.2, 0.8], [0.5, 0.5]]))
    assert np.isnan(METRICS["r2"]([0.1, 0.1, 0.1], [1, 2, 3]))


@pytest.mark.parametrize("name", ["rmse", "rmsle", "mae", "r2"])
def test_no_constant_beats_the_baseline(name):
    metric, truth = METRICS[name], np.random.default_rng(0).lognormal(3, 1, 201)
    scores = [metric(truth, np.full(201, constant)) for constant in np.linspace(5, 60, 2000)]
    best = max(scores) if metric.higher_is_better else min(scores)
    assert metric.baseline(truth, truth) == pytest.approx(best, abs=1e-3)


def test_the_baseline_of_classes_is_their_share():
    learned_from, truth = classified(3)[0], np.array([0, 1, 1, 2])
    shares = DummyClassifier().fit(learned_from[:, None], learned_from).predict_proba(truth[:, None])
    assert METRICS["log_loss"].baseline(learned_from, truth) == pytest.approx(oracle.log_loss(truth, shares))


def test_defaults():
    assert find_metric(None, "regression").name == "rmse"
    assert find_metric(None, "classification").name == "log_loss"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find_metric("rmlse"), "no metric 'rmlse'.*rmsle"),
        (lambda: find_metric("auc", "regression"), "does not suit regression.*rmse"),
        (lambda: METRICS["rmsle"]([3, -2], [1, 1]), "negative.*-2"),
        (lambda: METRICS["rmse"]([1, 2], [[1], [2]]), "one prediction for each"),
        (lambda: METRICS["rmse"]([], []), "at least one"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(TablewoodError, match=message):
        call()
