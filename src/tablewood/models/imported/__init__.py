"""Other libraries' trees in our format. No library is imported here: a fitted model brings its own."""

from typing import Any

from tablewood.models.imported.converted import Converted, NotConvertible


def convert(model: Any) -> Converted:
    """Raises NotConvertible, with the reason, for a model that the conversion would not reproduce exactly."""
    from tablewood.models.imported.scikit import from_scikit_learn

    return from_scikit_learn(model)


__all__ = ["Converted", "NotConvertible", "convert"]
