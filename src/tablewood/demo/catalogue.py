"""The machines on the demo market. They are the same for every seed, so one table's model predicts another's rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

GROUPS = {
    "BL": "Backhoe loaders",
    "MG": "Motor graders",
    "SSL": "Skid steer loaders",
    "TD": "Track dozers",
    "TEX": "Track excavators",
    "WL": "Wheel loaders",
}
_TYPICAL_WEIGHT = np.array([7_500, 15_000, 3_000, 16_000, 20_000, 14_000])
_SIZES = ["Mini", "Compact", "Small", "Medium", "Large"]
_FAMILIES = 1_200
_VARIANTS = ["A", "C", "H", "LC"]
_FITTED = ["Unspecified", "Fitted"]

# Column: (the groups that have it, its levels from commonest to rarest). It is empty for every other group.
OPTIONS = {
    "drive": ("BL MG", ["Two wheel", "Four wheel", "All wheel"]),
    "forks": ("BL SSL WL", _FITTED),
    "pad_type": ("BL", ["Unspecified", "Reversible", "Street", "Grouser"]),
    "ride_control": ("BL WL", _FITTED),
    "stick": ("BL", ["Standard", "Extended"]),
    "transmission": ("BL MG TD", ["Standard", "Powershift", "Hydrostatic", "Direct drive", "Autoshift"]),
    "turbocharger": ("BL", _FITTED),
    "blade_extension": ("MG", _FITTED),
    "blade_width": ("MG", ["14 ft", "12 ft", "13 ft", "16 ft"]),
    "cab_profile": ("MG", ["Unspecified", "Low", "High"]),
    "power_mode": ("MG", ["Fixed", "Variable"]),
    "hydraulics": ("MG SSL TD TEX WL", ["Two valve", "Standard", "Auxiliary", "Three valve", "Four valve"]),
    "push_block": ("MG", _FITTED),
    "ripper": ("MG TD", ["Unspecified", "Multi shank", "Single shank"]),
    "scarifier": ("MG", _FITTED),
    "tip_control": ("MG", ["Unspecified", "Sideshift", "Sideshift and tip"]),
    "tyres": ("MG WL", ["Unspecified", "Bias", "Radial", "Foam filled", "Solid"]),
    "coupler": ("SSL TEX WL", ["Unspecified", "Manual", "Hydraulic"]),
    "grouser_tracks": ("SSL", _FITTED),
    "hydraulic_flow": ("SSL", ["Standard", "High flow"]),
    "track_type": ("TEX", ["Steel", "Rubber"]),
    "pad_width": ("TEX", ["Unspecified", *(f"{inches} inch" for inches in range(16, 38, 2))]),
    "stick_length": ("TEX", ["Unspecified", *(f"{feet} ft" for feet in range(6, 20))]),
    "thumb": ("TEX", ["Unspecified", "Manual", "Hydraulic"]),
    "pattern_changer": ("TEX", _FITTED),
    "grouser_type": ("TEX", ["Double", "Triple", "Single"]),
    "blade_type": ("TD", ["Six way", "Semi U", "Straight", "Angle", "Landfill"]),
    "travel_controls": ("TD", ["Unspecified", "Differential", "Fingertip", "Pedal", "Lever"]),
    "differential": ("WL", ["Standard", "Limited slip", "Locking"]),
}


@dataclass(frozen=True)
class Catalogue:
    """One entry per model of machine."""

    columns: pl.DataFrame  # what the table shows of the model
    group: np.ndarray  # position in GROUPS
    popularity: np.ndarray  # sums to 1
    log_price: np.ndarray  # when new


@cache
def catalogue() -> Catalogue:
    random = np.random.default_rng(0)
    family, variant = np.divmod(np.arange(_FAMILIES * len(_VARIANTS)), len(_VARIANTS))
    group = random.integers(len(GROUPS), size=_FAMILIES)[family]
    log_size = random.normal(0, 0.45, _FAMILIES)[family] + random.normal(0, 0.03, len(family))
    weight = np.round(_TYPICAL_WEIGHT[group] * np.exp(log_size), -1)
    # Part of a model's worth shows in no column but its name, as with a good or a bad reputation.
    reputation = random.normal(0, 0.16, _FAMILIES)[family] + random.normal(0, 0.06, len(family))
    popularity = 1 / (random.permutation(len(family)) + 25.0) ** 1.2

    codes, names = list(GROUPS), list(GROUPS.values())
    base = [f"{'DEJKPT'[number % 6]}{100 + number // 6 * 4}" for number in family]
    band = np.digitize(log_size, np.linspace(-0.9, 0.9, 11))
    columns = {
        "model_id": random.permutation(len(family)) + 2_000,
        "model": [name + _VARIANTS[number] for name, number in zip(base, variant, strict=True)],
        "base_model": base,
        "model_series": [_VARIANTS[number] if number else None for number in variant],
        "product_size": [_SIZES[size] for size in np.digitize(weight, [2_500, 5_000, 10_000, 22_000])],
        "product_class": [f"{names[g]}, class {b + 1}" for g, b in zip(group, band, strict=True)],
        "product_group": [codes[number] for number in group],
        "product_group_name": [names[number] for number in group],
        "weight_kg": weight.astype(np.int64),
        "weight_lb": np.round(weight * 2.20462).astype(np.int64),
    }
    log_price = np.log(95_000) + 0.7 * np.log(weight / 12_000) + reputation
    return Catalogue(pl.DataFrame(columns), group, popularity / popularity.sum(), log_price)
