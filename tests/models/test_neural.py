import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import tablewood as tw
from tablewood.errors import DivergenceError
from tablewood.models.job import make_job

torch = pytest.importorskip("torch", reason="training a net needs PyTorch; see docs/neural.md")
pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning", "error::RuntimeWarning")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
QUIET = {"n_jobs": 1, "random_state": 0}
QUICK = QUIET | {"layers": [16], "epochs": 3}


def curved(rows, seed=0):
    """The noise has a standard deviation of 0.1."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 4))
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.1 * random.normal(size=rows)


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def job_of(net, X, y, times=None):
    target, training = net._choose_training(net._read_rows(X), y, None, None, "y")
    return make_job(target, training, 0, times, "time")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@parametrize_with_checks(
    [kind([16], epochs=8, learning_rate=0.03, n_jobs=1) for kind in (tw.NeuralRegressor, tw.NeuralClassifier)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": "repeats change the batches"},
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_comes_near_the_noise_and_its_held_out_loss_foretells_that():
    net, (X, y) = tw.NeuralRegressor(**QUIET).fit(*curved(2_000)), curved(2_000, seed=1)
    assert rmse(net.predict(X), y) < 0.125
    assert net.losses_[net.n_epochs_ - 1, 1] == pytest.approx(rmse(net.predict(X), y), rel=0.15)
    low, high = net.predict_interval(X).T
    assert 0.87 < np.mean((low <= y) & (y <= high)) < 0.96


@pytest.mark.parametrize("n_classes", [0, 3])
def test_products_in_bfloat16_learn_as_well_as_those_in_float32(n_classes, monkeypatch):
    table = tw.demo_table(1_000)
    X, y = table.drop("price"), table["price"].log().to_numpy()
    y = y.argsort().argsort() * n_classes // len(y) if n_classes else y
    net, losses = (tw.NeuralClassifier if n_classes else tw.NeuralRegressor)(dropout=0.1, **QUICK), []
    for dtype in torch.float32, torch.bfloat16:
        monkeypatch.setattr("tablewood.models.neural.team._step_dtype", lambda *_, dtype=dtype: dtype)
        losses.append(net.fit(X, y).losses_)
    assert not np.array_equal(*losses)
    np.testing.assert_allclose(*losses, rtol=0.02)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_nearly_as_good_as_the_true_ones(n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(5_000, 4))
    odds = np.exp(1.5 * X[:, :n_classes])
    truth = odds / odds.sum(axis=1, keepdims=True)
    y = np.array(list("abcd"))[(random.random((len(X), 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    net = tw.NeuralClassifier(**QUIET).fit(X[:3_000], y[:3_000])
    assert log_loss(y[3_000:], net.predict_proba(X[3_000:])) < 1.04 * log_loss(y[3_000:], truth[3_000:])


def test_it_learns_levels_codes_and_gaps_and_takes_a_new_level_for_an_average_one():
    random = np.random.default_rng(0)
    effects, (shop, product) = random.normal(size=(2, 40)), random.integers(40, size=(2, 4_000))
    size = np.where(random.random(4_000) < 0.2, np.nan, random.normal(size=4_000))
    X = pl.DataFrame(
        {"shop": [f"shop {chr(97 + one % 20)}{one}" for one in shop], "product": 7 * product, "size": size}
    )
    y = effects[0, shop] + effects[1, product] + 2 * np.isnan(size)
    net = tw.NeuralRegressor(epochs=15, **QUIET).fit(X[:3_000], y[:3_000])
    assert rmse(net.predict(X[3_000:]), y[3_000:]) < 0.2
    new = X[3_000:].with_columns(shop=pl.lit("new"))
    assert rmse(net.predict(new), (y - effects[0, shop] + effects[0].mean())[3_000:]) < 0.35


def test_a_smooth_curve_on_a_grid_is_followed_between_its_points():
    grid, between = np.repeat(np.linspace(0, 6, 40), 20), np.linspace(0.1, 5.9, 101)
    net = tw.NeuralRegressor(epochs=20, **QUIET).fit(grid[:, None], np.sin(grid))
    assert rmse(net.predict(between[:, None]), np.sin(between)) < 0.05


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_one_column_in_thousands_is_found_in_two_epochs(n_classes):
    X = np.random.default_rng(0).normal(size=(700, 1_500))
    y = np.digitize(X[:, 7], [-0.4, 0.4][: n_classes - 1]) if n_classes else X[:, 7]
    net = (tw.NeuralClassifier if n_classes else tw.NeuralRegressor)(**QUICK | {"epochs": 2}).fit(X[:400], y[:400])
    assert net.score(X[400:], y[400:]) > 0.65


@pytest.mark.parametrize(("over_time", "width"), [(False, 30), (True, 30), (False, 1_100)])
def test_held_out_outputs_owe_nothing_to_their_own_targets(over_time, width):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, width)), random.normal(size=300)
    net = tw.NeuralRegressor(epochs=1, batch_size=4 if width < 100 else 64, **QUIET)
    job = job_of(net, X, y, np.arange(300.0) if over_time else None)
    valid = job.splits[0].valid
    shuffled = y.copy()
    shuffled[valid] = y[valid[::-1]]
    before, after = (net._learn(job_of(net, X, target, job.times)).held_out for target in (y, shuffled))
    assert before.shape == (len(job.held), 1)
    np.testing.assert_allclose(before[: len(valid)], after[: len(valid)], atol=1e-4)
    assert over_time or np.abs(before - after).max() > 0.01  # the other nets did learn those rows


@pytest.mark.parametrize("kind", [tw.NeuralRegressor, tw.NeuralClassifier])
def test_the_kernel_predicts_what_pytorch_does(kind):
    table = tw.demo_table(700)
    X, y = table.drop("price"), table["price"].log().to_numpy()
    net = kind([12, 7, 5], epochs=2, dropout=0.2, **QUIET)
    job = job_of(net, X, y if kind is tw.NeuralRegressor else y.argsort().argsort() * 3 // len(y))
    learned, done = net._learn(job), 0
    nets = learned.attributes["nets_"]
    assert len(nets.inputs.lookups) and len(nets.inputs.flags) and len(nets.inputs.gaps)  # noqa: PT018
    for index, (_, valid) in enumerate(job.splits):
        own = slice(index, index + 1)
        weights, biases = (tuple(array[own] for array in arrays) for arrays in (nets.weights, nets.biases))
        alone = type(nets)(nets.inputs, nets.embeddings[:, own], weights, biases, nets.output)
        expected = learned.held_out[done : (done := done + len(valid))]
        np.testing.assert_allclose(alone.predict(job.rows.matrix[valid], 1), expected, atol=2e-3)


def test_with_a_time_column_the_latest_rows_are_learned_too():
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(1_500.0), random.normal(size=1_500)])
    y = X[:, 1] + 3 * (X[:, 0] >= 1_200)
    net = tw.NeuralRegressor(time=0, epochs=15, **QUIET).fit(X, y)
    assert net.losses_[-1, 1] > 2.5  # the change came after the rows that were tried first
    np.testing.assert_allclose(net.predict([[1_450, 0], [1e9, 0]]), 3, atol=0.3)


def test_weights_move_the_answer_to_the_weighted_mean():
    X, y = np.random.default_rng(0).integers(2, size=(1_200, 1)), np.arange(1_200) % 2
    settings = QUICK | {"epochs": 6}
    assert tw.NeuralRegressor(**settings).fit(X, y, 1 + 3 * y).predict(X).mean() == pytest.approx(0.8, abs=0.03)
    net = tw.NeuralClassifier(class_weight={0: 4, 1: 1}, **settings).fit(X, y)
    assert net.predict_proba(X)[:, 1].mean() == pytest.approx(0.2, abs=0.03)


def test_groups_are_held_out_together():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    X, y = random.normal(size=(60, 10))[groups], random.normal(size=60)[groups]
    net = tw.NeuralRegressor(epochs=10, **QUIET)
    assert net.fit(X, y).losses_[:, 1].min() < 0.3 * y.std()
    assert net.fit(X, y, groups=groups).losses_[:, 1].min() > 0.9 * y.std()


@pytest.mark.parametrize("log_target", [False, True])
def test_outputs_keep_to_their_range(log_target):
    X = np.random.default_rng(0).uniform(0, 10, (400, 2))
    net = tw.NeuralRegressor(log_target=log_target, output_range=(5, 12), **QUICK | {"epochs": 10}).fit(
        X, X.sum(axis=1)
    )
    assert (net.predict(X).min(), net.predict(X).max()) == pytest.approx((5, 12))
    corner = X.min(axis=1) < 4  # the training rows never reach a sum of 14
    net.set_params(output_range="auto").fit(X[corner], X[corner].sum(axis=1))
    assert net.predict([[10, 10]]) == pytest.approx(X[corner].sum(axis=1).max())
    assert net.set_params(output_range=None).fit(X[corner], X[corner].sum(axis=1)).predict([[10, 10]]) > 14


@pytest.mark.parametrize(("x_unit", "y_unit", "offset"), [(1e300, 1e60, 0), (1e-300, 1e-60, 0), (1, 1, 1e12)])
def test_units_do_not_matter(x_unit, y_unit, offset):
    X, y = curved(300)
    moved = X * x_unit + offset
    plain, net = tw.NeuralRegressor(**QUICK).fit(X, y), tw.NeuralRegressor(**QUICK).fit(moved, y * y_unit + offset)
    np.testing.assert_allclose((net.predict(moved) - offset) / y_unit, plain.predict(X), atol=0.02)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_input_gives_a_prediction_that_is_not_finite(dtype):
    random, largest = np.random.default_rng(0), np.finfo(dtype).max
    odd = np.array([np.inf, -np.inf, np.nan, largest, -largest, 0, np.finfo(dtype).smallest_subnormal], dtype)
    X, y = curved(300)
    X = np.column_stack([X, random.choice(odd, 300), random.choice(odd[:3], 300), random.choice(odd[5:], 300)])
    wild = random.choice(odd, (500, 7))
    for net in tw.NeuralRegressor(output_range=None, **QUICK), tw.NeuralClassifier(**QUICK):
        assert np.isfinite(net.fit(X.astype(dtype), y > 0)._predict(wild)).all()


@pytest.mark.parametrize(
    ("rows", "columns", "labels"),
    [(30, 3, 2), (2, 1, 0), (300, 5, 100), (60, 3_000, 2), (60, 3_000, 0), (40, 2, "rare")],
)
def test_odd_shapes_give_a_model(rows, columns, labels):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    y = [7, 8, 8] + [0, 1] * 18 + [0] if labels == "rare" else np.arange(rows) % labels if labels else X[:, 0]
    kind = tw.NeuralClassifier if labels else tw.NeuralRegressor
    net = kind([16], epochs=3 if columns > 100 else "auto", **QUIET).fit(X, y)
    answers = net._predict(X)
    assert np.isfinite(answers).all()
    assert answers.shape == ((rows, len(set(y))) if labels else (rows,))
    assert net._predict(X[:0]).shape == (0, *answers.shape[1:])


def test_constant_columns_give_the_mean():
    y = np.arange(50.0)
    assert tw.NeuralRegressor(**QUICK).fit(np.ones((50, 2)), y).predict([[1, 5]]) == pytest.approx(y.mean(), abs=2)


def test_only_the_commonest_levels_get_embeddings():
    codes = np.arange(40_000) % 8_000
    X = pl.DataFrame({"id": [f"item-{code}" for code in codes]})
    net = tw.NeuralRegressor([4], epochs=1, batch_size=4_096, **QUIET).fit(X, codes % 7)
    assert net.nets_.inputs.lookup_sizes.tolist() == [5_000]


def test_divergence_is_an_error_and_a_blend_leaves_the_net_out():
    X, y = curved(300)
    net = tw.NeuralRegressor(learning_rate=100, **QUICK)
    with pytest.raises(DivergenceError, match="find_learning_rate"):
        net.fit(X, y)
    with pytest.warns(tw.TablewoodWarning, match="NeuralRegressor is left out"):
        blend = tw.BlendRegressor([tw.ForestRegressor(10), net], **QUIET).fit(X, y)
    assert list(blend.predict_members(X)) == ["forest"]


def test_the_net_adds_to_a_forest_on_a_smooth_target():
    (X, y), (new, truth) = curved(800), curved(800, seed=1)
    blend = tw.BlendRegressor(["forest", "neural"], **QUIET).fit(X, y)
    assert rmse(blend.predict(new), truth) < 0.6 * rmse(blend.predict_members(new)["forest"], truth)


def test_the_seed_alone_decides_and_pytorchs_settings_are_left_alone():
    X, y = curved(200)
    net = tw.NeuralRegressor(dropout=0.1, **QUICK)
    expected, threads, state = net.fit(X, y).predict(X), torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(3)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            np.testing.assert_array_equal(clone(net).fit(X, y).predict(X), expected)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(torch.float32)
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(net)).predict(X), expected)
    assert not np.allclose(net.set_params(random_state=1).fit(X, y).predict(X), expected)


def test_blocks_and_threads_do_not_change_a_prediction():
    net, X = tw.NeuralRegressor(**QUICK).fit(*curved(200)), curved(9_000)[0]
    alone = [net.predict(X[[row]])[0] for row in range(0, len(X), 500)]
    np.testing.assert_array_equal(net.set_params(n_jobs=3).predict(X)[::500], alone)


def test_sizes_and_epochs_are_those_given():
    net = tw.NeuralRegressor([9, 5, 3], n_estimators=7, epochs=4, **QUIET).fit(*curved(200))
    assert [weights.shape[:2] for weights in net.nets_.weights] == [(7, 9), (7, 5), (7, 3), (7, 1)]
    assert net.losses_.shape == (4, 2)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("layers", value) for value in ([], 64, [0], [1.5], "big", [8] * 13)),
        *((name, value) for name in ("epochs", "batch_size", "n_estimators") for value in (0, 2.5, None, True)),
        *(("learning_rate", value) for value in (0, np.nan, "fast")),
        *(("output_range", value) for value in ((2, 1), 5, (0, np.inf), (1, 2, 3), "on")),
        *(("device", value) for value in ("gpu", "cuda:99", None)),
        ("dropout", 1),
        ("weight_decay", -1),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_refused_before_the_table_is_read(name, value):
    with pytest.raises(tw.TablewoodError, match=f"^{name}="):
        tw.NeuralRegressor(**{name: value}).fit("no such file.csv", [1, 2])


def test_a_net_too_large_is_refused():
    with pytest.raises(tw.TablewoodError, match="the limit is 50,000,000"):
        tw.NeuralRegressor([16_000, 16_000]).fit(*curved(50))


def test_by_default_only_a_large_net_asks_for_a_card(monkeypatch):
    asked = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(asked.append(True)))
    tw.NeuralRegressor(**QUICK).fit(*curved(200))
    assert not asked
    tw.NeuralRegressor([512, 512], epochs=1, batch_size=200, learning_rate=0.001, **QUIET).fit(*curved(200))
    assert asked


@needs_cuda
def test_cuda_learns_as_well():
    net, (X, y) = tw.NeuralRegressor(device="cuda", **QUIET).fit(*curved(2_000)), curved(2_000, seed=1)
    assert rmse(net.predict(X), y) < 0.125


@needs_cuda
@pytest.mark.parametrize(("n_classes", "time"), [(0, None), (2, "sale_date"), (3, None)])
def test_on_cuda_a_seed_gives_one_model_which_is_as_good_as_the_cpus_and_can_be_saved(n_classes, time, tmp_path):
    table = tw.demo_table(4_000)
    X, y = table.drop("price"), table["price"].log().to_numpy()
    y, kind = (
        (y.argsort().argsort() * n_classes // len(y), tw.NeuralClassifier) if n_classes else (y, tw.NeuralRegressor)
    )
    cpu, first, again = (
        kind(epochs=8, device=device, time=time, **QUIET).fit(X[:3_000], y[:3_000])
        for device in ("cpu", "cuda", "cuda")
    )
    first.save(tmp_path / "net.tw")
    np.testing.assert_array_equal(tw.load(tmp_path / "net.tw")._predict(X), again._predict(X))
    assert first.score(X[3_000:], y[3_000:]) > cpu.score(X[3_000:], y[3_000:]) - 0.03
