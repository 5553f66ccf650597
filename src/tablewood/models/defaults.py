"""What "auto" means, from the shape of the matrix alone."""

from typing import Any


def choose_defaults(n_rows: int, n_features: int, n_classes: int) -> dict[str, Any]:
    return {"n_estimators": 100, "max_features": 0.4, "min_samples_leaf": 2, "max_samples": min(n_rows, 200_000)}
