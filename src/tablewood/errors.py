"""What tablewood raises and warns with."""


class TablewoodError(ValueError):
    """A refusal. Its message names the cause and the remedy."""


class TablewoodWarning(UserWarning):
    """A notice: the result is sound, and the user should know how it came about."""


class DivergenceError(TablewoodError):
    """Training gave numbers that are not finite, or no better than a constant by far."""
