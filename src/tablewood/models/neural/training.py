"""Training a team of nets on a job, and trying learning rates on one."""

import math
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from tablewood.errors import DivergenceError
from tablewood.models.class_loss import class_loss
from tablewood.models.job import Fold, Job, Rows
from tablewood.models.links import finish
from tablewood.models.neural.choosing import choose_inputs
from tablewood.models.neural.cycle import Cycle, is_as_good
from tablewood.models.neural.nets import Nets, Output
from tablewood.models.neural.recipe import Recipe
from tablewood.models.neural.team import Examples, Team, Weights, training_mode
from tablewood.table.schema import Schema

_DIVERGED = 10.0  # times the loss of a constant
_MEMORY = 0.2  # the share of the steps so far that the average of the weights spans
RATES = np.geomspace(1e-5, 10, 121)
_PROBE_ROWS = 1_024


class Trained(NamedTuple):
    nets: Nets
    epochs: int  # the one whose weights are kept
    losses: np.ndarray  # of shape (epochs, 2): the rmse or log loss on the training rows, and on the held-out ones
    held_out: np.ndarray


def train(job: Job, recipe: Recipe, seed: int, threads: int) -> Trained:
    """With random folds each net leaves one out. With a time split, new nets then learn from every row."""
    with training_mode(threads):
        if job.past is None:
            recipe = recipe._replace(nets=max(recipe.nets, len(job.splits)))
            run = _Run(job.rows, job.schema, job.n_classes, recipe, seed, [split.valid for split in job.splits])
            return run.validate([run.examples.take(run.team.tensor(split.valid)) for split in job.splits])
        trial, cycle = _try_on_past(job.past, job.n_classes, recipe, seed)
        run = _Run(job.rows, job.schema, job.n_classes, recipe, seed)
        for epoch in range(trial.epochs):
            run.learn(cycle, epoch)
        return trial._replace(nets=run.finish(run.team.average))


def try_rates(rows: Rows, schema: Schema | None, n_classes: int, recipe: Recipe, seed: int, threads: int) -> np.ndarray:
    """One step at each of some rising rates. Of shape (steps, 2): the rate, and then the loss on a fixed sample."""
    with training_mode(threads):
        run = _Run(rows, schema, n_classes, recipe._replace(nets=1), seed)  # they learn apart, so one shows the rate
        team, n_rows, losses = run.team, len(rows.values), []
        probe = run.examples.take(team.tensor(np.random.default_rng(seed).permutation(n_rows)[:_PROBE_ROWS]))
        batches = chain.from_iterable(team.batches(n_rows) for _ in count())
        for rate, chosen in zip(RATES.tolist(), batches, strict=False):
            team.step(run.examples.take(chosen), run.shares[:, chosen], rate, memory=1)
            loss = run.judge(team.average, [probe])[0]
            if not math.isfinite(loss):
                break
            losses.append(loss)
            if loss > 4 * losses[0]:
                break
        return np.column_stack((RATES[: len(losses)], run.in_units(np.array(losses))))


def _try_on_past(past: Fold, n_classes: int, recipe: Recipe, seed: int) -> tuple[Trained, Cycle]:
    run = _Run(past.train, past.schema, n_classes, recipe._replace(nets=math.ceil(recipe.nets / 2)), seed)
    return run.validate([run.team.examples(past.valid)], over_time=True), run.cycle


class _Run:
    """One team and its rows. The nets take turns to leave out one of the `held` sets of rows."""

    def __init__(
        self,
        rows: Rows,
        schema: Schema | None,
        n_classes: int,
        recipe: Recipe,
        seed: int,
        held: Sequence[np.ndarray] = (),
    ) -> None:
        output, start, self._constant_loss = _best_constant(rows, n_classes, recipe)
        self.team = Team(choose_inputs(rows, schema, n_classes), output, start, n_classes, recipe, seed)
        self.examples, n_rows = self.team.examples(rows), len(rows.values)
        self.cycle = Cycle(recipe.epochs, n_rows, math.ceil(n_rows / recipe.batch_size))
        self.shares = self.examples.weights.repeat(recipe.nets, 1)
        for index, valid in enumerate(held):
            self.shares[index :: len(held), self.team.tensor(valid)] = 0
        self.team.screen(self.examples, self.shares)

    def validate(self, held: Sequence[Examples], over_time: bool = False) -> Trained:
        """The latest epoch that is as good as any is kept, since a mean of nets bears more training than one does."""

        def look() -> tuple[float, float, np.ndarray]:
            loss, outputs = self.judge(self.team.average, held)
            self._require(math.isfinite(loss))
            if not over_time:
                return loss, loss, outputs
            # A shift in the later rows' level says nothing of overfitting, and the last fit will have seen it.
            raw = outputs.astype(np.float64)
            truth, weights = held[0].targets.cpu().numpy(), held[0].weights.cpu().numpy()
            if self.team.n_classes:
                return loss, class_loss(finish(raw, "log-odds"), truth, weights, over_time), outputs
            errors = raw[:, 0] - truth
            return loss, np.average((errors - np.average(errors, weights=weights)) ** 2, weights=weights), outputs

        losses: list[tuple[float, float]] = []
        judged = [look()[1]]
        while len(losses) < self.cycle.end:
            training = self.learn(self.cycle, len(losses))
            loss, verdict, outputs = look()
            losses.append((training, loss))
            judged.append(verdict)
            if is_as_good(verdict, judged):
                kept, epochs, held_out = self.team.average.copy(), len(losses), outputs
            self.cycle.observe(judged)
        return Trained(self.finish(kept), epochs, self.in_units(np.array(losses)), self.team.output.apply(held_out))

    def learn(self, cycle: Cycle, epoch: int) -> float:
        """One epoch. Returns the mean loss of its batches."""
        batches, top = self.team.batches(len(self.examples.targets)), self.team.recipe.learning_rate
        losses = []
        for index, rows in enumerate(batches):
            rate = top * cycle.height(epoch + (index + 0.5) / len(batches))
            memory = _MEMORY * min(epoch + 1, cycle.end - epoch) * len(batches)
            losses.append(self.team.step(self.examples.take(rows), self.shares.index_select(1, rows), rate, memory))
        loss = float(sum(losses) / self.shares.sum())
        self._require(loss < _DIVERGED * self._constant_loss)
        return loss

    def judge(self, weights: Weights, held: Sequence[Examples]) -> tuple[float, np.ndarray]:
        """The loss and the outputs of each set of rows, from the nets that left it out."""
        total, outputs = 0.0, []
        for index, examples in enumerate(held):
            mean = self.team.mean(weights.copy(slice(index, None, len(held))), examples)
            total += float((self.team.losses(mean, examples.targets).double() * examples.weights).sum())
            outputs.append(mean[0].T.cpu().numpy())
        return total / sum(float(examples.weights.sum()) for examples in held), np.concatenate(outputs)

    def finish(self, weights: Weights) -> Nets:
        nets = self.team.export(weights)
        self._require(nets.is_sound)
        return nets

    def in_units(self, losses: np.ndarray) -> np.ndarray:
        return losses if self.team.n_classes else np.sqrt(losses) * self.team.output.spread

    def _require(self, holds: bool) -> None:
        if not holds:
            raise DivergenceError(
                f"The net diverged at learning_rate={self.team.recipe.learning_rate:g}: its loss grew far past that "
                "of a constant. Give a lower rate; tablewood.find_learning_rate suggests one."
            )


def _best_constant(rows: Rows, n_classes: int, recipe: Recipe) -> tuple[Output, np.ndarray, float]:
    """How outputs are scaled, the constant from which the nets set out, and its loss."""
    if n_classes:
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        totals = np.bincount(rows.values.astype(np.intp), weights, n_classes) + 0.5
        logs = np.log(totals / totals.sum())
        return Output(), logs - logs.mean() if n_classes > 2 else logs[1:] - logs[0], float(-np.exp(logs) @ logs)
    low, high = float(rows.values.min()), float(rows.values.max())
    centre, unit = float(np.average(rows.values, weights=rows.weights)), high - low or 1.0
    spread = unit * float(np.average(((rows.values - centre) / unit) ** 2, weights=rows.weights)) ** 0.5
    return Output(centre, spread or unit, *(recipe.bounds or (low, high))), np.zeros(1), 1.0
