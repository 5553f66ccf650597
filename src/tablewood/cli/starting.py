"""Starting quickly. The command owns its process, so it may do what the library must not.

Our libraries import others for features that no command uses, which would take longer than the rest of a short run.
So they are imported here, while those others are hidden or have stand-ins.
"""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any

# Importing scikit-learn only names these modules, and takes these functions without calling them. Parents come first.
_ONLY_NAMED = (
    *("numpy.f2py", "numpy.testing", "scipy.stats", "scipy.sparse.linalg", "scipy.sparse.csgraph"),
    *("narwhals", "narwhals.stable", "narwhals.stable.v2", "sklearn.utils.extmath"),
)
_ONLY_TAKEN = ("cg", "laplacian", "safe_sqr", "_approximate_mode")


def with_libraries(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def start(**options: Any) -> Any:
        if "numpy" not in sys.modules:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin beside ours
            _import_without("sklearn", hidden=["pandas"], deferred=_ONLY_NAMED)
            _import_without("numba", deferred=["yaml"])
            if options.get("effort", "quick") != "quick":
                _import_without("lightgbm", hidden=["pandas", "sklearn.model_selection"])
        return command(**options)

    return start


class _StandIn(ModuleType):
    """It imports the real module on first use, so a version of a library that needs more is only slower to start."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _ONLY_TAKEN:
            return lambda *arguments, **options: getattr(self._real(), name)(*arguments, **options)
        return getattr(self._real(), name)

    def _real(self) -> ModuleType:
        if sys.modules.get(self.__name__) is self:
            _withdraw_stand_ins()
        return import_module(self.__name__)


def _import_without(library: str, hidden: Sequence[str] = (), deferred: Sequence[str] = ()) -> None:
    """The `hidden` modules count as not installed."""
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with suppress(ImportError, OSError):  # it will be imported again, in the usual way, where it is needed
            for name in deferred:
                parent, _, child = name.rpartition(".")
                stand_in = sys.modules.setdefault(name, _StandIn(name))
                if parent and not parent.startswith(library):
                    setattr(import_module(parent), child, stand_in)
            import_module(library)
    finally:
        _withdraw_stand_ins()
        for name in hidden:
            del sys.modules[name]


def _withdraw_stand_ins() -> None:
    for name, module in sys.modules.copy().items():
        if type(module) is _StandIn:
            del sys.modules[name]
