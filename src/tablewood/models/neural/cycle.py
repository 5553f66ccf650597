"""The one cycle of the learning rate: it rises, may be held, and falls to zero."""

import math

_RISE = 0.2  # of a cycle whose length is given
_RISE_STEPS, _LEAST_STEPS = 40, 120
_MARGIN = 0.01
_MOST_EXAMPLES = 800_000  # rows x epochs before the fall, within the bounds of _LATEST_FALL
_LATEST_FALL = (4, 150)  # epochs


class Cycle:
    """Without a number of `epochs`, the top is held until the last third of those so far has brought no gain.

    `losses` are those of the held-out rows: before any training, and then after each epoch.
    """

    def __init__(self, epochs: int | None, n_rows: int, steps_per_epoch: int) -> None:
        self.end: float = epochs or math.inf
        self._rise = _RISE * epochs if epochs else max(1.0, _RISE_STEPS / steps_per_epoch)
        self._fall = self._rise if epochs else math.inf
        self._earliest = max(3, _LEAST_STEPS / steps_per_epoch)
        self._latest = min(max(_MOST_EXAMPLES / n_rows, _LATEST_FALL[0]), _LATEST_FALL[1])

    def height(self, epoch: float) -> float:
        """The share of the learning rate, so many epochs in."""
        return min(epoch / self._rise, 1.0) if epoch <= self._fall else (self.end - epoch) / (self.end - self._fall)

    def observe(self, losses: list[float]) -> None:
        done = len(losses) - 1
        if self.end < math.inf or done < self._earliest:
            return
        if done >= self._latest or is_as_good(min(losses[1 : 1 + done * 2 // 3]), losses):
            # A falling rate fits the training rows more closely, which is no help once they are overfitted.
            self._fall, self.end = done, done + (max(2, done // 4) if is_as_good(losses[-1], losses) else 1)


def is_as_good(loss: float, losses: list[float]) -> bool:
    """As the best epoch's, within a share of that loss or, where little can be learned, of what has been."""
    best = min(losses[1:])
    return loss - best <= _MARGIN * min(best, max(losses[0] - best, 0))
