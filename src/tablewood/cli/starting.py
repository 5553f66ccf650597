"""Starting quickly. The command owns its process, so it may do what the library must not.

scikit-learn and LightGBM import pandas and scipy.stats for features that no command uses, which would take longer
than the rest of a short run. So they are imported here, while those are hidden.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any


def with_libraries(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def start(**options: Any) -> Any:
        if "numpy" not in sys.modules:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin beside ours
            # scipy.stats is not optional, but is only named; SciPy imports the real one on first use.
            _import_hiding("sklearn.base", {"pandas": None, "scipy.stats": ModuleType("scipy.stats")})
            if options.get("effort", "quick") != "quick":
                _import_hiding(
                    "lightgbm", {"pandas": None, "sklearn.model_selection": None, "sklearn.preprocessing": None}
                )
        return command(**options)

    return start


def _import_hiding(library: str, hidden: dict[str, Any]) -> None:
    """A module that is None counts as not installed."""
    sys.modules.update(hidden)
    try:
        with suppress(ImportError, OSError):  # it will be imported again, in the usual way, where it is needed
            import_module(library)
    finally:
        for name in hidden:
            del sys.modules[name]
