"""The rules at prediction. Each holds for one row, which takes the pure-Python path, and for many."""

import numpy as np
import pytest

import tablewood as tw
from tablewood.table.typed import type_table

pytestmark = pytest.mark.filterwarnings("error::tablewood.TablewoodWarning")


@pytest.fixture(params=[1, 100])
def encode(request):
    """The features of one row, given once or many times."""
    return lambda schema, row, **options: schema.encode([row] * request.param, **options)[0].tolist()


def test_missing_columns_are_all_listed_and_constant_ones_are_not_needed(learn, encode):
    schema, _ = learn({"a": [1, 2], "b": [1, 2], "c": [1, 2], "constant": [0, 0]})
    assert (schema.input_columns, schema.columns) == (("a", "b", "c", "constant"), ("a", "b", "c"))
    with pytest.raises(tw.TablewoodError, match=r"lacks 2 .*'a', 'c'"):
        encode(schema, {"b": 1})


def test_one_fitted_column_never_stands_in_for_another(learn, encode):
    schema, _ = learn({"a": [1, 2], "A": [1, 2]})
    with pytest.raises(tw.TablewoodError, match="lacks 1"):
        encode(schema, {"a": 1})


def test_an_array_is_matched_by_position(learn):
    schema, _ = learn({"a": [1, 2], "constant": [0, 0], "b": [1, 2]})
    assert schema.encode(np.array([[5.0, 0, 6]])).tolist() == [[5, 6]]
    with pytest.raises(tw.TablewoodError, match="has 2 features"):
        schema.encode(np.array([[5.0, 6]]))


def test_only_markers_and_the_words_seen_at_fit_are_gaps(learn, encode):
    schema, _ = learn({"x": [*map(str, range(50)), "Refused"]})
    for gap in ("refused ", "#N/A", "", None, np.nan):
        assert np.isnan(encode(schema, {"x": gap})).all()
    with pytest.raises(tw.TablewoodError, match="'x' holds numbers, but has 'twelve'"):
        encode(schema, {"x": "twelve"})
    with pytest.raises(tw.TablewoodError, match="'twelve'"):
        schema.encode(type_table({"x": [*map(str, range(50)), "twelve"]}))


def test_dates_follow_the_stored_order(learn, encode):
    schema, _ = learn({"d": ["1/13/2024", "2/20/2023"]})
    assert encode(schema, {"d": "03/04/2024"}) == encode(schema, {"d": "4 March 2024"})
    with pytest.raises(tw.TablewoodError, match=r"month-first, but has '13/03/2024'.*--date-order day-first"):
        encode(schema, {"d": "13/03/2024"})
    assert encode(schema, {"d": "04/03/2024"}, date_order="day-first") == encode(schema, {"d": "2024-03-04"})
    with pytest.raises(tw.TablewoodError, match="holds dates, but has '45000'"):
        encode(schema, {"d": 45000})


def test_without_a_stored_order_an_ambiguous_date_is_an_error(learn, encode):
    schema, _ = learn({"d": ["2024-01-13", "2023-02-20"]})
    assert encode(schema, {"d": "13/03/2024"}) == encode(schema, {"d": "2024-03-13"})
    with pytest.raises(tw.TablewoodError, match="date_order="):
        encode(schema, {"d": "03/04/2024"})
    with pytest.raises(tw.TablewoodError, match="mixes month-first"):
        schema.encode([{"d": "13/03/2024"}, {"d": "03/13/2024"}])


def test_a_doubtful_mark_follows_the_table_then_the_fit_and_is_otherwise_an_error(learn, encode):
    schema, _ = learn({"fare": [7.25, 8.5], "balance": [10, 2000], "age": [1.5, 30]})
    assert encode(schema, {"fare": "7.925", "balance": "2,143", "age": "1.5"}) == [7.925, 2143, 1.5]
    assert encode(schema, {"fare": "7,925", "balance": "2.143", "age": "1,5"}) == [7.925, 2143, 1.5]
    with pytest.raises(tw.TablewoodError, match="'7,925'"):
        encode(schema, {"fare": "7,925", "balance": "2", "age": "1"})
    european, _ = learn({"x": ["1.234,5", "2"]})
    assert encode(european, {"x": "1.234"}) == [1234]
    assert encode(european, {"x": 1.234}) == [1.234]
    assert european.encode({"x": [1.234, "950"]})[:, 0].tolist() == [1.234, 950]


def test_a_change_between_percentages_and_fractions_is_refused(learn, encode):
    fractions, _ = learn({"x": [0.12, 0.5]})
    with pytest.raises(tw.TablewoodError, match="percent sign"):
        encode(fractions, {"x": "12%"})
    percentages, _ = learn({"x": ["12%", "50%"]})
    assert encode(percentages, {"x": 12}) == encode(percentages, {"x": "12%"})
    with pytest.raises(tw.TablewoodError, match="only fractions"):
        encode(percentages, {"x": 0.12})
    small, _ = learn({"x": ["0.5%", "50%"]})
    assert encode(small, {"x": 0.5}) == [0.5]
    with pytest.raises(tw.TablewoodError, match="only fractions"):
        small.encode({"x": np.linspace(0.1, 0.9, 9)})


def test_a_whole_number_matches_the_stored_code_of_equal_value(learn, encode):
    schema, matrix = learn({"x": ["020", "120", "060", "07", "007"]})
    assert len(set(matrix["x"])) == 5
    for same in (20, 20.0, "20", "020", np.int8(20)):
        assert encode(schema, {"x": same}) == [matrix["x"][0]]
    with pytest.warns(tw.TablewoodWarning):
        assert np.isnan(encode(schema, {"x": 7})).all()


def test_unseen_levels_and_gaps_get_one_notice_with_their_counts(learn):
    levels = np.repeat([f"l{level}" for level in range(20)], np.arange(20) + 3)
    target = np.arange(len(levels))
    schema, _ = learn({"x": levels, "n": target}, target)
    for rows in (2, 200):
        with pytest.warns(tw.TablewoodWarning, match=f"{rows} in 'x'") as notices:
            matrix = schema.encode([{"x": "new", "n": None}, {"x": None, "n": 1}] * (rows // 2))
        assert len(notices) == 1
        assert f"{rows // 2} in 'n' (such as a gap)" in str(notices[0].message)
        np.testing.assert_allclose(matrix[:2, :3], [[np.nan, target.mean(), 3]] * 2)
