"""A raw table goes in; a validated, explained model comes out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tablewood.errors import TablewoodError as TablewoodError
from tablewood.errors import TablewoodWarning as TablewoodWarning
from tablewood.version import __version__ as __version__

if TYPE_CHECKING:
    from tablewood.demo.sales import demo_table as demo_table
    from tablewood.diagnose.comparison import compare as compare
    from tablewood.diagnose.drift.search import drift as drift
    from tablewood.diagnose.leaks.search import leaks as leaks
    from tablewood.diagnose.placeholders import placeholders as placeholders
    from tablewood.diagnose.profile import profile as profile
    from tablewood.diagnose.redundant import redundancy as redundancy
    from tablewood.diagnose.segments.search import segments as segments
    from tablewood.explain.contributions import Contributions as Contributions
    from tablewood.explain.contributions import contributions as contributions
    from tablewood.explain.dependence.asking import dependence as dependence
    from tablewood.explain.dependence.curve import Dependence as Dependence
    from tablewood.explain.dependence.interactions import Interactions as Interactions
    from tablewood.explain.dependence.interactions import interactions as interactions
    from tablewood.explain.dependence.surface import Surface as Surface
    from tablewood.explain.evaluation import Evaluation as Evaluation
    from tablewood.explain.evaluation import evaluate as evaluate
    from tablewood.explain.importance.asking import importance as importance
    from tablewood.explain.importance.result import Importance as Importance
    from tablewood.explain.learning import error_by_epochs as error_by_epochs
    from tablewood.explain.learning import find_learning_rate as find_learning_rate
    from tablewood.explain.spread import confidence as confidence
    from tablewood.explain.tree_count import error_by_trees as error_by_trees
    from tablewood.explain.trees.splits import best_splits as best_splits
    from tablewood.explain.trees.splits import split_scores as split_scores
    from tablewood.explain.trees.tree_rules import rules as rules
    from tablewood.models.blend.estimators import BlendClassifier as BlendClassifier
    from tablewood.models.blend.estimators import BlendRegressor as BlendRegressor
    from tablewood.models.boosting.estimators import BoostingClassifier as BoostingClassifier
    from tablewood.models.boosting.estimators import BoostingRegressor as BoostingRegressor
    from tablewood.models.encoder import TableEncoder as TableEncoder
    from tablewood.models.forests import ForestClassifier as ForestClassifier
    from tablewood.models.forests import ForestRegressor as ForestRegressor
    from tablewood.models.loading import load as load
    from tablewood.models.neural.estimators import NeuralClassifier as NeuralClassifier
    from tablewood.models.neural.estimators import NeuralRegressor as NeuralRegressor
    from tablewood.models.single_tree import OneRClassifier as OneRClassifier
    from tablewood.models.single_tree import OneRRegressor as OneRRegressor
    from tablewood.models.single_tree import TreeClassifier as TreeClassifier
    from tablewood.models.single_tree import TreeRegressor as TreeRegressor
    from tablewood.table.preparation import Preparation as Preparation
    from tablewood.table.splits import grouped_split as grouped_split
    from tablewood.table.splits import last_rows_split as last_rows_split
    from tablewood.table.splits import random_split as random_split
    from tablewood.table.splits import stratified_split as stratified_split
    from tablewood.table.splits import time_split as time_split
    from tablewood.table.typed import read_table as read_table
    from tablewood.workflow.checking import check as check
    from tablewood.workflow.fitting import fit as fit
    from tablewood.workflow.improving.advice import adapt as adapt
    from tablewood.workflow.improving.advice import derive as derive
    from tablewood.workflow.improving.advice import simplify as simplify
    from tablewood.workflow.predictions.predicting import predict as predict
    from tablewood.workflow.predictions.predicting import write_predictions as write_predictions
    from tablewood.workflow.study import Study as Study

# Each name is imported on first use, so that `tablewood --help` loads no heavy library.
_HOMES = {
    "ForestClassifier": "models.forests",
    "ForestRegressor": "models.forests",
    "BoostingClassifier": "models.boosting.estimators",
    "BoostingRegressor": "models.boosting.estimators",
    "BlendClassifier": "models.blend.estimators",
    "BlendRegressor": "models.blend.estimators",
    "NeuralClassifier": "models.neural.estimators",
    "NeuralRegressor": "models.neural.estimators",
    "demo_table": "demo.sales",
    "load": "models.loading",
    "grouped_split": "table.splits",
    "last_rows_split": "table.splits",
    "random_split": "table.splits",
    "stratified_split": "table.splits",
    "time_split": "table.splits",
    "Preparation": "table.preparation",
    "TableEncoder": "models.encoder",
    "profile": "diagnose.profile",
    "read_table": "table.typed",
    "Evaluation": "explain.evaluation",
    "evaluate": "explain.evaluation",
    "TreeRegressor": "models.single_tree",
    "TreeClassifier": "models.single_tree",
    "OneRRegressor": "models.single_tree",
    "OneRClassifier": "models.single_tree",
    "Dependence": "explain.dependence.curve",
    "Surface": "explain.dependence.surface",
    "Interactions": "explain.dependence.interactions",
    "Importance": "explain.importance.result",
    "dependence": "explain.dependence.asking",
    "interactions": "explain.dependence.interactions",
    "importance": "explain.importance.asking",
    "Contributions": "explain.contributions",
    "contributions": "explain.contributions",
    "best_splits": "explain.trees.splits",
    "split_scores": "explain.trees.splits",
    "rules": "explain.trees.tree_rules",
    "error_by_trees": "explain.tree_count",
    "error_by_epochs": "explain.learning",
    "find_learning_rate": "explain.learning",
    "confidence": "explain.spread",
    "redundancy": "diagnose.redundant",
    "leaks": "diagnose.leaks.search",
    "drift": "diagnose.drift.search",
    "placeholders": "diagnose.placeholders",
    "segments": "diagnose.segments.search",
    "compare": "diagnose.comparison",
    "Study": "workflow.study",
    "fit": "workflow.fitting",
    "predict": "workflow.predictions.predicting",
    "write_predictions": "workflow.predictions.predicting",
    "check": "workflow.checking",
    "adapt": "workflow.improving.advice",
    "derive": "workflow.improving.advice",
    "simplify": "workflow.improving.advice",
}
__all__ = ["TablewoodError", "TablewoodWarning"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tablewood' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"tablewood.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
