"""The one cycle of the learning rate: it rises, may be held, and falls to zero."""

import math

_RISE = 0.2  # of a cycle whose length is given
_RISE_STEPS, _LEAST_STEPS = 40, 120
_LEAST_GAIN = 0.01  # of the held-out loss, over the last third of the epochs so far
_MOST_EXAMPLES = 800_000  # rows x epochs before the fall, unless that leaves fewer than _MOST_EPOCHS[0]
_MOST_EPOCHS = (4, 150)


class Cycle:
    """Without a number of `epochs`, the top is held until `observe` sees held-out rows stop gaining."""

    def __init__(self, epochs: int | None, n_rows: int, steps_per_epoch: int) -> None:
        self.end: float = epochs or math.inf
        self._rise = _RISE * epochs if epochs else max(1.0, _RISE_STEPS / steps_per_epoch)
        self._fall = self._rise if epochs else math.inf
        self._earliest = max(3, _LEAST_STEPS / steps_per_epoch)
        self._latest = min(max(_MOST_EXAMPLES / n_rows, _MOST_EPOCHS[0]), _MOST_EPOCHS[1])

    def height(self, epoch: float) -> float:
        """The share of the learning rate, so many epochs in."""
        return min(epoch / self._rise, 1.0) if epoch <= self._fall else (self.end - epoch) / (self.end - self._fall)

    def observe(self, losses: list[float]) -> None:
        """After each epoch, with the held-out losses so far."""
        done = len(losses)
        if self.end < math.inf or done < self._earliest:
            return
        if done >= self._latest or min(losses) >= min(losses[: done * 2 // 3]) * (1 - _LEAST_GAIN):
            self._fall, self.end = done, done + max(2, done // 2)
