"""Each prediction as a baseline plus one contribution for each column."""

from tablewood.explain.contributions.measure import contributions, contributions_to_predicted
from tablewood.explain.contributions.result import Contributions

__all__ = ["Contributions", "contributions", "contributions_to_predicted"]
