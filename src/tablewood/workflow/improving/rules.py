"""When a change is taken. The more reason there is for it beforehand, the less the rows have to prove."""

from collections.abc import Callable

from tablewood.workflow.improving.lab import Change, Gain

Rule = Callable[[Change], bool]

_LEAST_GAIN = 0.004  # these two are shares of the loss
_MOST_HARM = 0.004


def helps(change: Change) -> bool:
    return _is_above(change.later, 2)


def likely_helps(change: Change) -> bool:
    return _is_above(change.later, 1)


def adds(change: Change) -> bool:
    """For a new column. The many bagged rows may prove it, where later rows agree."""
    return helps(change) or (_is_above(change.bagged, 2) and change.later.size > 0)


def likely_adds(change: Change) -> bool:
    return likely_helps(change) or (_is_above(change.bagged, 1) and holds_later(change))


def holds(change: Change) -> bool:
    return all(map(_holds, change))


def holds_later(change: Change) -> bool:
    return _holds(change.later)


def does_no_harm(change: Change) -> bool:
    """For a change that is right unless the rows show otherwise."""
    return all(map(_is_harmless, change))


def does_no_harm_later(change: Change) -> bool:
    return _is_harmless(change.later)


def _is_harmless(gain: Gain) -> bool:
    return gain.size >= -max(2 * gain.noise, _MOST_HARM)


def _is_above(gain: Gain, errors: float) -> bool:
    return gain.size > errors * max(gain.noise, _LEAST_GAIN / 2)


def _holds(gain: Gain) -> bool:
    """However large the rows' noise, it does not excuse much of a loss."""
    return gain.size >= -min(gain.noise, _MOST_HARM) - gain.luck
