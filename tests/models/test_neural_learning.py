import matplotlib.pyplot as plt
import numpy as np
import pytest

import tablewood as tw
from tablewood.models.neural.cycle import Cycle

pytest.importorskip("torch", reason="training a net needs PyTorch; see docs/neural.md")
X = np.random.default_rng(0).normal(size=(1_000, 5))
Y = 100 * (X[:, 0] * X[:, 1] + X[:, 2])


def test_the_suggested_rate_trains_far_better_than_a_much_lower_one():
    net = tw.NeuralRegressor(epochs=4, n_jobs=1, random_state=0)
    found = tw.find_learning_rate(net, X, Y)
    assert not hasattr(net, "nets_")
    assert found.losses[0] == pytest.approx(Y.std(), rel=0.02)
    assert found.losses.min() < 0.6 * found.losses[0] < found.losses[-1]
    rates = found.suggestion, found.suggestion / 30
    suggested, lower = (net.set_params(learning_rate=rate).fit(X, Y).losses_[-1, 1] for rate in rates)
    assert suggested < 0.5 * lower
    assert f"learning_rate={found.suggestion:g}" in str(found)
    np.testing.assert_array_equal(found.plot().lines[0].get_xydata(), found.to_frame().to_numpy())
    plt.close()


def test_the_target_may_be_named_as_in_fit():
    net, table = tw.NeuralRegressor([8], n_jobs=1, random_state=0), {"a": X[:, 2], "y": Y}
    named, given = tw.find_learning_rate(net, table, "y"), tw.find_learning_rate(net, {"a": X[:, 2]}, Y)
    np.testing.assert_array_equal(named.losses, given.losses)


def test_each_epochs_losses_are_shown_and_the_kept_one_is_near_the_best():
    labels = np.random.default_rng(1).random(300) < 0.5  # nothing to learn, so a long cycle only overfits
    net = tw.NeuralClassifier(epochs=25, n_jobs=1, random_state=0).fit(X[:300], labels)
    curve = tw.error_by_epochs(net)
    assert curve.training[-1] < 0.6 < 0.8 < curve.held_out[-1]
    assert curve.kept < 8
    assert np.abs(net.predict_proba(X[300:]) - 0.5).mean() < 0.1
    assert f"keeps epoch {curve.kept}" in str(curve)
    np.testing.assert_array_equal(curve.plot().lines[1].get_ydata(), net.losses_[:, 1])
    plt.close()


def test_other_models_are_refused():
    with pytest.raises(tw.TablewoodError, match="takes a net"):
        tw.find_learning_rate(tw.ForestRegressor(), X, Y)
    with pytest.raises(tw.TablewoodError, match="not fitted"):
        tw.error_by_epochs(tw.NeuralRegressor())


def test_a_cycle_rises_and_falls_and_is_held_only_while_the_loss_falls():
    assert [Cycle(10, 1_000, 50).height(epoch) for epoch in (0, 1, 2, 6, 10)] == [0, 0.5, 1, 0.5, 0]
    cycle, losses = Cycle(None, 1_000, 50), [21]
    while len(losses) <= cycle.end:
        losses.append(max(21 - len(losses), 10))
        cycle.observe(losses)
    assert [cycle.height(epoch) for epoch in (1, 17, 19, 21)] == [1, 1, 0.5, 0]
