"""How a net learns: its loss by epoch, and by learning rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.result import Result
from tablewood.explain.wording import direction
from tablewood.models.neural.estimators import Neural

_BELOW_LOWEST = 7  # the loss is lowest just before training breaks down, so a whole fit needs a lower rate
_SMOOTHING = 5  # steps


@dataclass(frozen=True, repr=False, eq=False)
class ErrorByEpochs(Result):
    target: str
    metric: str
    training: np.ndarray  # the mean over each epoch's batches, as they were learned
    held_out: np.ndarray
    kept: int  # the epoch whose weights the model has

    def title(self) -> str:
        return f"{self.target}: {self.metric} by epoch"

    def notes(self) -> list[str]:
        return [f"The model keeps epoch {self.kept}."]

    def to_frame(self) -> pl.DataFrame:
        epochs = np.arange(1, len(self.training) + 1)
        return pl.DataFrame({"epoch": epochs, "training": self.training, "held out": self.held_out})

    def shown(self) -> pl.DataFrame:
        last = len(self.training)
        spaced = np.linspace(1, last, self.rows_shown - 1).round().astype(int).tolist()
        return self.to_frame().filter(pl.col("epoch").is_in([*spaced, self.kept]))

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.learning import draw_epochs

        losses = np.column_stack((self.training, self.held_out))
        return draw_epochs(ax, losses, self.kept, self.title(), direction(self.metric))


@dataclass(frozen=True, repr=False, eq=False)
class LearningRates(Result):
    target: str
    metric: str
    rates: np.ndarray  # one step was taken at each, in turn
    losses: np.ndarray  # after each step, on one sample of the training rows
    suggestion: float

    def title(self) -> str:
        return f"{self.target}: {self.metric} as the learning rate rises"

    def notes(self) -> list[str]:
        return [f"Try learning_rate={self.suggestion:g}, a seventh of the rate at the lowest loss."]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"learning rate": self.rates, self.metric: self.losses})

    def shown(self) -> pl.DataFrame:
        return self.to_frame().gather_every(10)

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.learning import draw_rates

        return draw_rates(ax, self.rates, self.losses, self.suggestion, self.title(), direction(self.metric))


def error_by_epochs(net: Any) -> ErrorByEpochs:
    """The losses that a fitted net kept. For a blend, give the net among its `members_`."""
    _require_net(net, "error_by_epochs")
    net._check_fitted()
    training, held_out = net.losses_.T.copy()
    return ErrorByEpochs(net.target_name_ or "target", net.metric_, training, held_out, net.n_epochs_)


def find_learning_rate(net: Any, X: Any, y: Any, sample_weight: Any = None) -> LearningRates:
    """Train a new net with the parameters of `net` for up to 121 steps, each at a higher rate. `net` is not changed."""
    _require_net(net, "find_learning_rate")
    rates, losses = net._try_rates(X, y, sample_weight).T
    steady = np.convolve(np.pad(losses, _SMOOTHING // 2, "edge"), np.ones(_SMOOTHING), "valid")
    suggestion = float(f"{rates[steady.argmin()] / _BELOW_LOWEST:.2g}")
    metric = "log_loss" if net._task == "classification" else "rmsle" if net.log_target else "rmse"
    return LearningRates(getattr(y, "name", None) or "target", metric, rates, losses, suggestion)


def _require_net(net: Any, function: str) -> None:
    if not isinstance(net, Neural):
        raise TablewoodError(
            f"{function} takes a net, such as tablewood.NeuralRegressor() or one of a blend's members_, "
            f"not {net!r:.60}."
        )
