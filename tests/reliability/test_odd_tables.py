"""Tables that random ones reach too seldom."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::tablewood.TablewoodWarning")
STEPS = np.arange(30.0)


def test_a_blank_name_is_the_same_column_in_every_source(tmp_path):
    table = pl.DataFrame({"other": STEPS % 2, "": STEPS})
    table.write_csv(path := tmp_path / "rows.csv")
    sources = [table, table.to_pandas(), table.to_arrow(), table.to_dicts(), path]
    for fitted in sources:
        model = tw.TreeRegressor().fit(fitted, STEPS)
        assert all(np.array_equal(model.predict(source), STEPS) for source in sources)


def test_names_that_differ_in_padding_alone_stay_apart_in_a_file(tmp_path):
    table = pl.DataFrame({"size ": np.zeros(30), "size": STEPS})
    table.write_csv(path := tmp_path / "rows.csv")
    np.testing.assert_array_equal(tw.TreeRegressor().fit(table, STEPS).predict(path), STEPS)


def test_a_name_in_the_wrong_encoding_is_fitted_and_explained():
    table = pd.DataFrame(STEPS, columns=pd.Index([b"Gr\xf6\xdfe".decode(errors="surrogateescape")], dtype=object))
    model = tw.TreeRegressor().fit(table, STEPS)
    np.testing.assert_array_equal(model.predict(table), STEPS)
    assert tw.importance(model, table, STEPS).to_frame()["column"].to_list() == ["Gr\ufffd\ufffde"]


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_float32_is_read_alike_in_few_rows_and_in_many(dtype):
    table = pl.DataFrame({"x": np.arange(99) / 10}).to_pandas().astype(dtype)
    encoder = tw.TableEncoder().fit(table)
    np.testing.assert_array_equal(encoder.transform(table[:5]), encoder.transform(table)[:5])


@pytest.mark.parametrize("values", [STEPS // 5, ["a", "b"] * 15, (STEPS // 5 - 3) * 5e307], ids=["few", "text", "huge"])
def test_dependence_on_a_column_that_is_named_like_a_pattern(values):
    plain, odd = (
        tw.dependence(tw.TreeRegressor().fit(X := pl.DataFrame({name: values}), STEPS), X, name)
        for name in ("x", "^x$")
    )
    assert odd.to_frame().columns[0] == "^x$"
    assert odd.to_frame().rows() == plain.to_frame().rows()


@pytest.mark.parametrize(
    "labels",
    [
        [date(2020, 1, 1), date(2021, 1, 1)],
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        [timedelta(1), timedelta(2)],
        [Decimal("0.1"), Decimal("2")],
        [b"a", b"b"],
        np.array([b"a", b"b"]),
        np.array([1, "a"], object),
        np.array([np.int8(1), np.int8(2)], object),
        np.array([0.1, 0.2], np.float32),
        np.array([1, 2**64 - 1], np.uint64),
        [10**30, 10**30 + 1],
        pd.Categorical(pd.cut([1, 9], 2)),
    ],
    ids=repr,
)
def test_labels_of_any_type_come_back_from_the_file(labels, tmp_path):
    y = pd.Series(labels, name=0).repeat(15) if isinstance(labels, pd.Categorical) else np.repeat(labels, 15)
    model = tw.TreeClassifier(class_weight={labels[0]: 2}).fit(X := STEPS[:, None], y)
    model.save(tmp_path / "model.tw")
    assert model.score(X, y) == 1
    assert len(model.classes_) == 2
    np.testing.assert_array_equal(tw.load(tmp_path / "model.tw").predict(X), model.predict(X), strict=True)


def test_scores_follow_the_unit_of_the_target_as_far_as_it_is_accepted():
    X, y = STEPS[:, None], np.sin(STEPS / 9)

    def figures(unit):
        model = tw.OneRRegressor().fit(X, y * unit)
        found = tw.importance(model, X[::2], y[::2] * unit)
        return np.array([*found.values, *found.errors, tw.evaluate(model, X[::2], y[::2] * unit).score]) / unit

    for unit in (2.0**230, 2.0**-230):
        np.testing.assert_allclose(figures(unit), figures(1))
    for unit, cause in ((1e71, "too large"), (1e-71, "varies by less")):
        with pytest.raises(tw.TablewoodError, match=cause):
            figures(unit)
