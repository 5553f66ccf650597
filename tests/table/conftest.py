import itertools

import numpy as np
import pytest

from tablewood.table.schema import learn_schema
from tablewood.table.typed import type_table


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""
    numbers = itertools.count()

    def save(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def learn():
    """Types a source and learns its schema; returns the schema and the matrix by feature name."""

    def run(source, target=None, preparation=None, **options):
        target = None if target is None else np.asarray(target, dtype=float)
        schema, matrix = learn_schema(type_table(source, preparation), target, **options)
        return schema, {feature.name: matrix[:, position] for position, feature in enumerate(schema.features)}

    return run
