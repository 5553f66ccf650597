"""Starting quickly. The command owns its process, so it may do what the library must not."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any

_UNUSED = ("scipy.stats", "pandas")  # scikit-learn imports them on the way to its base class, for half of a short run


class _Deferred(ModuleType):
    """Stands in for a module, and imports it if anything is asked of it."""

    def __getattr__(self, attribute: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), attribute)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def with_libraries(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def start(**options: Any) -> Any:
        if "numpy" not in sys.modules:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin beside ours
            _import_scikit_learn()
        return command(**options)

    return start


def _import_scikit_learn() -> None:
    stand_ins = {name: _Deferred(name) for name in _UNUSED}
    sys.modules.update(stand_ins)
    try:
        import_module("sklearn.base")
    finally:
        for one in stand_ins.values():
            one.withdraw()
