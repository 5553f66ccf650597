"""What is planted in the demo table, for tests and tutorials to check their answers against.

log(price) = the model's price when new + depreciation(age) + wear(hours) + cab_premium(...) + market(year)
             + small effects of the options + noise
"""

import numpy as np

TARGET = "price"
TIME = "sale_date"
FULL_SIZE = 412_698
TOUR_SIZE = 5_000  # enough rows for a study to find all that is planted, and few enough for it to take seconds

NOISE = 0.15  # standard deviation of log(price) that no column explains
AGE = (TIME, "year_made")  # age = year of the first - the second
INTERACTION = ("enclosure", "climate")
PLACEHOLDER = ("year_made", 1000)  # stands for "unknown"; the price still follows the true age
TIME_PROXY = "sale_id"  # rises with the date, and has no effect of its own
REDUNDANT = (("model", "model_id"), ("product_group", "product_group_name"), ("weight_kg", "weight_lb"))
PURE_NOISE = ("machine_id", "lot_number", "yard_temperature", "paint", "state")
LEAK = "buyer_fee"  # a fixed share of the price; only with leak=True


def depreciation(age: np.ndarray) -> np.ndarray:
    """The change in log(price) at `age` years: steep at first, then levelling off."""
    return -1.6 * (1 - np.exp(-np.asarray(age) / 9))


def wear(hours: np.ndarray) -> np.ndarray:
    """The change in log(price) after `hours` of work, whether or not the table shows them."""
    return -0.12 * np.log1p(np.asarray(hours) / 2000)


def cab_premium(air_conditioned: np.ndarray, hot: np.ndarray) -> np.ndarray:
    """The interaction: an air-conditioned cab is worth far more in a hot climate."""
    return air_conditioned * np.where(hot, 0.40, 0.05)


def market(year: np.ndarray) -> np.ndarray:
    """The change in log(price) at a fractional `year`: inflation, and a slump."""
    return 0.012 * (year - 2010) - 0.15 * np.exp(-(((year - 2009.5) / 0.9) ** 2))
