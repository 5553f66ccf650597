"""Models of the latest table, so that each is fitted once for all the jobs that ask it."""

from functools import partial

_KEPT = {}


def keep(case, key, model):
    if len(case.train) >= 1_000:  # a miniature bears the name of a real table
        for stale in [known for known in _KEPT if known[0] != case.name]:
            del _KEPT[stale]
        _KEPT[case.name, key] = model
    return model


def recall(case, key, make):
    is_known = len(case.train) >= 1_000 and (case.name, key) in _KEPT
    return _KEPT[case.name, key] if is_known else keep(case, key, make())


def kept(make):
    """A decorator for a function of a case, and of anything that can be a key."""
    return lambda case, *arguments: recall(case, (make, *arguments), partial(make, case, *arguments))
