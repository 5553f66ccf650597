"""The reported score with its interval, and whether the model has learned anything at all."""

import numpy as np
from scipy.special import ndtri, stdtrit

from tablewood.diagnose.fields import Field
from tablewood.explain.intervals import estimate
from tablewood.workflow.finishing.validation import Validation
from tablewood.workflow.noise import clusters_of, standard_error
from tablewood.workflow.scores import Estimate

_LEVEL = 0.9
# The score is that of models fitted to fewer rows. The final one differs from them, and is more often better than
# worse, so the interval's worse and better ends move out by these factors.
_FOR_THE_REFIT = (1.05, 1.25)
_FOR_FOLDS = 1.1  # each row is also learned by the other folds' models, so the errors are not independent
_FEWEST_ROWS = 4  # to show anything
_SURE, _LEAST_GAIN = 0.975, 0.002  # that the model beats a constant, and by what share of its squared error
_SURE_OF_ORDER, _LEAST_AUC = 0.999, 0.7
_PROMISING = 0.25  # of the squared error


def estimate_score(found: Validation, is_refitted: bool) -> Estimate:
    """The interval of independent rows, widened by as much as groups and periods move together."""
    scored, metric, best = found.scored, found.scored.metric, found.scores.models[-1]
    _, *ends = estimate(metric, scored.scored(found.predictions), _LEVEL)
    errors = _errors(found, found.predictions)
    alone = standard_error(errors, []) * ndtri(0.5 + _LEVEL / 2)
    widening = max(1.0, _reach(errors, clusters_of(scored), 0.5 + _LEVEL / 2) / alone) if alone else 1.0
    widening *= _FOR_FOLDS if found.folds > 1 else 1.0
    factors = (
        widening * np.array(_FOR_THE_REFIT if is_refitted else (1.0, 1.0))[:: 1 if metric.higher_is_better else -1]
    )
    # Losses cannot pass zero, nor the other metrics one, so the ends move on the scale of the distance from there.
    loss, *losses = (1 - one if metric.higher_is_better else one for one in (best.validation, *ends))
    if loss > 0:
        with np.errstate(over="ignore"):
            losses = (loss * (np.array(losses) / loss) ** factors).tolist()
    low, high = (1 - one if metric.higher_is_better else one for one in losses)
    low = max(low, 0.0) if metric.name in ("auc", "accuracy") and low == low else low
    plain = found.scores["baseline"].validation
    return Estimate(model=best.model, value=best.validation, low=low, high=high, baseline=plain, rows=len(scored))


def has_signal(found: Validation) -> bool:
    """Judged by squared error whatever the metric: a model may know much about a rare class that it never predicts."""
    scored = found.scored
    if len(scored) < _FEWEST_ROWS or np.ptp(scored.truth) == 0:
        return False
    gains, clusters = _gains(found), clusters_of(scored)
    if gains.mean() > max(_LEAST_GAIN, _reach(gains, clusters, _SURE)):
        return True
    # A few huge amounts, or a few rows of a rare class, leave any gain in doubt, but not the order of the rows.
    if scored.n_classes:
        usual = np.bincount(scored.truth).argmax()
        is_other = scored.truth != usual
        agreements = _ranks(-found.predictions[:, usual]) * (is_other - is_other.mean())
        is_material = agreements.mean() > (_LEAST_AUC - 0.5) * is_other.var()
    else:
        agreements, is_material = _ranks(found.predictions) * _ranks(scored.values), gains.mean() > _LEAST_GAIN
    doubt = max(_reach(agreements, [], _SURE_OF_ORDER), _reach(agreements, clusters, _SURE))
    return bool(is_material and agreements.mean() > doubt)


def looks_promising(found: Validation) -> bool:
    """Whether the model is far ahead of a constant, if perhaps by chance."""
    return bool(_gains(found).mean() > _PROMISING)


def _ranks(values: np.ndarray) -> np.ndarray:
    return Field("", "number", values).ranks - 0.5


def _gains(found: Validation) -> np.ndarray:
    """Each row's, as a share of a constant's mean squared error."""
    plain = _errors(found, found.constants)
    return (plain - _errors(found, found.predictions)) / (plain.mean() or 1.0)


def _reach(values: np.ndarray, clusters: list[np.ndarray], level: float) -> float:
    """How far the mean may be off. Few clusters leave their own spread in doubt."""
    ways = [(len(values), []), *((codes.max() + 1, [codes]) for codes in clusters)]
    return max(float(stdtrit(max(size - 1, 1), level)) * standard_error(values, codes) for size, codes in ways)


def _errors(found: Validation, predictions: np.ndarray) -> np.ndarray:
    """Each row's squared error, of its number or its probabilities, weighted."""
    scored = found.scored
    if scored.n_classes:
        each = 1 + (predictions**2).sum(axis=1) - 2 * predictions[np.arange(len(scored)), scored.truth]
    else:
        each = ((np.log1p(predictions) if scored.takes_logs else predictions) - scored.values) ** 2
    return each if scored.weights is None else each * scored.weights
