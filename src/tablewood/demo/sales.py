"""Drawing the rows of the demo table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tablewood.demo import truths
from tablewood.demo.catalogue import GROUPS, OPTIONS, catalogue
from tablewood.errors import TablewoodError

_FIRST_DAY, _END = np.datetime64("2000-01-01"), np.datetime64("2020-01-01")
_ENCLOSURES = ["Open", "Cab", "Cab with AC"]
_CLIMATES = ["Cold", "Mild", "Hot"]
_PAINTS = ["Yellow", "Orange", "Green", "White", "Red"]
_STATES = (  # noqa: SIM905
    "TX FL CA WA GA MD MS OH CO IL NJ NC TN AL PA SC AZ NY CT MN MO NV LA KY ME "
    "IN AR NM UT WI NH VA ID OR MI WY IA MT OK NE WV KS DE AK ND MA VT SD HI RI"
).split()


def demo_table(rows: int = 20_000, seed: int = 0, leak: bool = False) -> pl.DataFrame:
    """Made-up auctions of machinery: `price` and 52 other columns, in no order of time.

    `tablewood.demo.truths` states how the price is made. `leak=True` adds one column that gives it away.
    """
    if not isinstance(rows, int | np.integer) or rows < 1:
        raise TablewoodError(f"The demo table needs a whole number of rows, 1 or more; got rows={rows!r}.")
    random = np.random.default_rng(seed)
    machines = catalogue()
    model = random.choice(len(machines.group), size=rows, p=machines.popularity)

    # The market grows, so later days have more sales.
    day = (random.random(rows) ** 0.75 * (_END - _FIRST_DAY).astype(int)).astype(np.int64)
    date = _FIRST_DAY + day
    year = date.astype("datetime64[Y]").astype(np.int64) + 1970
    sale_id = np.empty(rows, np.int64)
    sale_id[np.argsort(day, kind="stable")] = 1_000_000 + np.cumsum(random.integers(1, 6, rows))

    age = np.minimum(random.gamma(2.2, 4.5, rows), 45).astype(np.int64)
    hours_a_year = random.lognormal(6.2, 0.7, rows)
    hours = np.round(hours_a_year * (age + 0.5)).astype(np.int64)
    metered = random.random(rows) < 0.45
    enclosure, climate = random.integers(3, size=(2, rows))
    options, worth_of_options = _options(random, machines.group[model])

    log_price = (
        machines.log_price[model]
        + truths.depreciation(age)
        + truths.wear(hours)
        + truths.cab_premium(enclosure == _ENCLOSURES.index("Cab with AC"), climate == _CLIMATES.index("Hot"))
        + truths.market(2000 + day / 365.25)
        + worth_of_options
        + random.normal(0, truths.NOISE, rows)
    )
    price = np.round(np.exp(log_price) / 50).astype(np.int64) * 50

    columns = {
        truths.TIME_PROXY: sale_id,
        truths.TARGET: price,
        truths.TIME: date,
        "machine_id": random.integers(10_000, 2_500_000, rows),
        "year_made": np.where(random.random(rows) < 0.09, truths.PLACEHOLDER[1], year - age),
        "hours": pl.Series(hours).set(pl.Series(~metered), None),
        "usage_band": _text(["Low", "Medium", "High"], np.digitize(hours_a_year, [350, 800]), metered),
        **machines.columns[model].to_dict(),
        "enclosure": _text(_ENCLOSURES, enclosure),
        "climate": _text(_CLIMATES, climate),
        "state": _text(_STATES, _skewed(random, len(_STATES), rows)),
        "paint": _text(_PAINTS, _skewed(random, len(_PAINTS), rows)),
        "lot_number": random.integers(1, 1_500, rows),
        "yard_temperature": np.round(random.normal(16, 9, rows), 1),
        "photos": random.poisson(3 + day / 400),
        **options,
    }
    if leak:
        columns[truths.LEAK] = np.round(price * 0.075, 2)
    return pl.DataFrame(columns)


def _options(random: np.random.Generator, group: np.ndarray) -> tuple[dict[str, pl.Series], np.ndarray]:
    """The option columns, and what they add to log(price): the rarer the level, the dearer."""
    columns, worth = {}, np.zeros(len(group))
    for name, (groups, levels) in OPTIONS.items():
        applies = np.isin(list(GROUPS), groups.split())[group]
        level = _skewed(random, len(levels), len(group))
        columns[name] = _text(levels, level, applies)
        worth += applies * level * (0.05 / (len(levels) - 1))
    return columns, worth


def _skewed(random: np.random.Generator, levels: int, rows: int) -> np.ndarray:
    """Codes below `levels`, the first by far the commonest."""
    return (random.random(rows) ** 3 * levels).astype(np.int64)


def _text(levels: Sequence[str], codes: np.ndarray, present: np.ndarray | bool = True) -> pl.Series:
    return pl.Series([*levels, None]).gather(np.where(present, codes, len(levels)))
