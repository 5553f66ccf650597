import matplotlib.pyplot as plt
import numpy as np
import pytest

import tablewood as tw
from tablewood.diagnose.segments.search import segments_of

CHECKS = {
    "leaks": lambda table: tw.leaks(table, "price", n_jobs=1),
    "drift": lambda table: tw.drift(table, time="sale_date", n_jobs=1),
    "placeholders": tw.placeholders,
    "segments": lambda table: segments_of(table, table["price"], np.zeros(len(table)), "mae"),
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_plot_has_a_row_for_each_finding_and_may_have_none(name):
    table = tw.demo_table(600, leak=True).rename({"buyer_fee": "$fee$ <b>"})
    full, empty = CHECKS[name](table), CHECKS[name](table.select("price", "sale_date").head(12))
    assert full.findings
    assert not empty.findings
    for found in (full, empty):
        ax = found.plot()
        ax.figure.canvas.draw()
        assert len(ax.get_yticks()) == len(found.findings) == len(found.to_frame())
        assert "<b>" not in found._repr_html_()
        plt.close(ax.figure)
