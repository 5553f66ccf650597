import pytest

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def test_records_show_as_tables_in_which_names_stay_text():
    table = tw.demo_table(300, leak=True).select("price", "year_made", "weight_kg", **{"<b>fee</b>": "buyer_fee"})
    study = tw.fit(table, "price", effort="quick")
    for shown in (study.findings, study.decisions, tw.check(table, "price")):
        page = shown._repr_html_()
        assert "<table>" in page
        assert "&lt;b&gt;fee&lt;/b&gt;" in page
        assert "<b>" not in page
    assert ">baseline</td>" in study.scores._repr_html_()
