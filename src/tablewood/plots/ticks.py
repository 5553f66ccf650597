"""Round values along an axis that Matplotlib does not draw itself."""

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator


def round_ticks(low: float, high: float, in_logs: bool = False, most: int = 5) -> np.ndarray:
    if in_logs and high > 10 * low:
        ticks = LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=12).tick_values(low, high)
    else:
        ticks = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    found = np.asarray(ticks)
    return found[(found >= low) & (found <= high)]
