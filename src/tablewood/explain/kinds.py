"""What kind of trees a model has: averaged, so that each is a model of the target, or boosted."""

from typing import Any

from tablewood.engine.ensemble import Ensemble
from tablewood.errors import TablewoodError
from tablewood.explain.subject import Subject
from tablewood.models.blend.blend import Blend
from tablewood.models.forest import Forest
from tablewood.models.single_tree import SingleTree
from tablewood.models.validated import Validated


def averages_trees(model: Any) -> bool:
    """Looks inside a pipeline or a transformed target."""
    if hasattr(model, "steps") or hasattr(model, "regressor_"):
        return averages_trees(model[-1] if hasattr(model, "steps") else model.regressor_)
    return isinstance(model, Forest) or type(model).__name__.startswith(("DecisionTree", "ExtraTree", "RandomForest"))


def counts_rows(model: Any) -> bool:
    """Whether the weight of a leaf is the number of training rows in it."""
    if not isinstance(model, SingleTree) or getattr(model, "class_weight", None) is not None:
        return False
    return not (model.record_ and model.record_.weighted)


def require_forest(subject: Subject, purpose: str, instead: str) -> Ensemble:
    """`instead` is the way for our other models."""
    if not averages_trees(subject.model) or (trees := subject.require_trees(purpose)).n_trees < 2:
        raise TablewoodError(
            f"{purpose} needs several trees that each predict the target, and this {type(subject.model).__name__} is "
            "no such forest. Give a tablewood forest, or scikit-learn's RandomForest or ExtraTrees."
            + f" {instead}"
            * isinstance(subject.model, Validated)
        )
    return trees


def forest_in(subject: Subject) -> Ensemble | None:
    """The trees of a blend's first forest, where it has one that reads the blend's matrix."""
    if not isinstance(blend := subject.model, Blend):
        return None
    sharing = (member for member, shares in zip(blend.members_, blend.shares_matrix_, strict=True) if shares)
    return next((one.ensemble_ for one in sharing if isinstance(one, Forest) and one.ensemble_.n_trees > 1), None)
