"""What "auto" means, from the shape of the matrix alone. The numbers were chosen on validation rows."""

import math
from typing import Any

_MOST_DRAWS = 500_000  # beyond this, more trees on different rows help as much as larger trees do
_DRAWS_IN_ALL = 5_000_000


def choose_defaults(n_rows: int, n_features: int, n_classes: int) -> dict[str, Any]:
    """`n_classes` is 0 for a regression."""
    if n_classes > 2:  # each class has few rows, and a mixed leaf spreads probability over wrong classes
        share, leaf, draws = 0.5, 1, n_rows * 3 // 2
    else:
        share, draws = 0.4 if n_classes else 0.7, n_rows
        leaf = 1 if n_rows < 100 else 3 if n_rows < 100_000 else 5
    draws = min(draws, _MOST_DRAWS)
    return {
        "n_estimators": min(max(_DRAWS_IN_ALL // draws, 64), 150),
        "max_features": math.ceil(min(share * n_features, 12 * math.sqrt(n_features))),
        "min_samples_leaf": leaf,
        "max_samples": draws,
    }
