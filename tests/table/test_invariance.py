"""What a row means decides its features and its prediction, never how it was saved or loaded."""

import io
import json
import pickle
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tablewood as tw
from tablewood.table.schema import Schema, learn_schema
from tablewood.table.typed import type_table

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
ROWS = 160
TEXTS = ["colour", "model", "name"]


def make_table(seed):
    rng = np.random.default_rng(seed)
    colour, model = rng.integers(4, size=ROWS), rng.integers(24, size=ROWS)
    title = rng.integers(3, size=ROWS)
    table = pd.DataFrame(
        {
            "count": rng.integers(-5000, 5000, ROWS),
            "price": np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(1, 500_000, ROWS) / 100),
            "colour": np.array(["Red", "Dark Blue", "Grün", None])[colour],
            "model": [f"M{number}" if number % 2 else str(number) for number in model],
            "name": [
                f"{['Mr', 'Mrs', 'Dr'][kind]} Person{row // 2 if row < 40 else row}" for row, kind in enumerate(title)
            ],
            "new": rng.random(ROWS) < 0.5,
            "sold": [datetime(2019, 1, 1) + timedelta(minutes=int(step)) for step in rng.integers(2e6, size=ROWS)],
        }
    )
    return table, 2.0 * (colour == 1) + model % 5 + 3 * title + table["count"].to_numpy() / 3000 + rng.normal(size=ROWS)


def through(write, read=lambda path: path):
    def convert(table, path):
        write(table, path)
        return read(path)

    return convert


def respelled(columns, change):
    return lambda table, _: table.assign(**{name: table[name].map(change, na_action="ignore") for name in columns})


def reversed_codes(table, _):
    return table.assign(**{name: pd.Categorical(table[name], table[name].dropna().unique()[::-1]) for name in TEXTS})


def workbook(table):
    pl.from_pandas(table).write_excel(buffer := io.BytesIO())
    return buffer.getvalue()


def to_csv(**options):
    return lambda table, path: table.to_csv(path, index=False, **options)


INDIA = timezone(timedelta(hours=5, minutes=30))
FORMS = {
    "csv": through(to_csv()),
    "csv with NA, through pandas": through(to_csv(na_rep="NA"), pd.read_csv),
    "csv with NULL, through polars": through(to_csv(na_rep="NULL"), pl.read_csv),
    "european csv": through(to_csv(sep=";", decimal=",", date_format="%d %b %Y %H:%M", encoding="cp1252")),
    "parquet": through(lambda table, path: table.to_parquet(path)),
    "feather": through(lambda table, path: table.to_feather(path)),
    "xlsx": through(lambda table, path: path.write_bytes(workbook(table))),
    "json lines": through(lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso")),
    "polars": lambda table, _: pl.from_pandas(table),
    "polars categories": lambda table, _: pl.from_pandas(table).cast({pl.String: pl.Categorical}).lazy(),
    "arrow": lambda table, _: pa.Table.from_pandas(table),
    "nullable dtypes": lambda table, _: table.convert_dtypes(),
    "arrow dtypes": lambda table, _: table.convert_dtypes(dtype_backend="pyarrow"),
    "python strings": lambda table, _: table.astype(dict.fromkeys(TEXTS, "string[python]")),
    "objects": lambda table, _: table.astype(object),
    "float32": lambda table, _: table.astype({"price": "float32", "count": "float32"}),
    "category codes": reversed_codes,
    "records": lambda table, _: table.to_dict("records"),
    "dict of lists": lambda table, _: table.to_dict("list"),
    "upper case": respelled(TEXTS, str.upper),
    "padding": respelled([*TEXTS, "count", "price"], " {} ".format),
    "3.0": respelled(["count"], lambda value: f"{value}.0"),
    "3 among text": respelled(["model"], lambda text: float(text) if text.isdigit() else text),
    "money": respelled(["price", "count"], "${:,}".format),
    "yes and no": respelled(["new"], lambda value: "Yes" if value else "no"),
    "month first": respelled(["sold"], lambda when: when.strftime("%m/%d/%Y %I:%M %p")),
    "zone in text": respelled(["sold"], lambda when: when.replace(tzinfo=UTC).astimezone(INDIA).isoformat()),
    "zone in dtype": lambda table, _: table.assign(sold=table["sold"].dt.tz_localize(UTC).dt.tz_convert(INDIA)),
}
NEW_TABLE_FORMS = {
    "array": lambda table, _: table.to_numpy(),
    "typed": lambda table, _: type_table(table),
    "column order": lambda table, _: table.iloc[:, ::-1].assign(extra="1/2/2024"),
    "header case": lambda table, _: table.rename(columns=lambda name: f" {name.upper()}"),
    "one and zero": respelled(["new"], int),
}


@pytest.fixture(scope="module", params=[0, 1])
def fitted(request):
    table, target = make_table(request.param)
    schema, matrix = learn_schema(type_table(FORMS["month first"](table, None)), target)
    assert {"mean", "count", "code", "first_word", "hour"} <= {feature.part for feature in schema.features}
    new_table, _ = make_table(request.param + 10)
    return table, target, schema, matrix, new_table


@pytest.mark.parametrize("form", FORMS)
def test_the_training_matrix_does_not_depend_on_the_form(fitted, form, tmp_path):
    table, target, _, matrix, _ = fitted
    np.testing.assert_array_equal(learn_schema(type_table(FORMS[form](table, tmp_path / "t")), target)[1], matrix)


@pytest.mark.parametrize("form", FORMS | NEW_TABLE_FORMS)
def test_new_rows_do_not_depend_on_the_form_or_the_batch(fitted, form, tmp_path):
    *_, schema, _, table = fitted
    expected, convert = schema.encode(table), (FORMS | NEW_TABLE_FORMS)[form]
    batches = [slice(None), slice(5, 12), slice(20, 21)]
    for rows in batches[: 1 if form == "typed" else 3]:
        np.testing.assert_array_equal(schema.encode(convert(table[rows], tmp_path / "t")), expected[rows])


@pytest.mark.parametrize("form", ["objects", "upper case", "padding", "money", "month first", "nullable dtypes"])
def test_each_row_alone_equals_its_row_of_the_batch(fitted, form):
    *_, schema, _, table = fitted
    rows = FORMS[form](table, None).to_dict("records")
    for _ in range(2):  # the second time, texts come from the encoders' memory
        np.testing.assert_array_equal(np.vstack([schema.encode(row) for row in rows]), schema.encode(table))


def test_without_cross_fitting_the_training_matrix_is_the_encoded_table(fitted):
    table, target, *_ = fitted
    schema, matrix = learn_schema(type_table(table), target, cross_fit=False)
    np.testing.assert_array_equal(schema.encode(table), matrix)


def test_a_schema_survives_strict_json_and_pickle(fitted):
    *_, schema, _, table = fitted
    restored = Schema.from_dict(json.loads(json.dumps(schema.to_dict(), allow_nan=False)))
    for copy in (restored, pickle.loads(pickle.dumps(schema))):
        assert copy == schema
        np.testing.assert_array_equal(copy.encode(table), schema.encode(table))


def test_a_damaged_schema_is_refused_or_still_sound(fitted):
    *_, schema, _, table = fitted
    rng, junk = np.random.default_rng(0), [None, -1, 1e300, float("nan"), "x", [], {}, [1], True, 10**400]
    for _ in range(300):
        holder = data = schema.to_dict()
        while True:
            key = rng.choice(list(holder)) if isinstance(holder, dict) else rng.integers(len(holder))
            if not (isinstance(holder[key], (dict, list)) and holder[key] and rng.random() < 0.9):
                break
            holder = holder[key]
        if rng.random() < 0.3:
            del holder[key]
        else:
            holder[key] = junk[rng.integers(len(junk))]
        try:
            damaged = Schema.from_dict(data)
            assert damaged.encode(table[:40]).shape == (40, len(damaged.features))
        except tw.TablewoodError:
            pass


def test_predictions_do_not_depend_on_the_form_or_the_model_file(tmp_path):
    (table, target), (new_table, _) = make_table(0), make_table(1)
    forest = tw.ForestRegressor(n_estimators=10, random_state=0).fit(FORMS["month first"](table, None), target)
    forest.save(tmp_path / "model.tw")
    loaded, expected = tw.load(tmp_path / "model.tw"), forest.predict(new_table)
    for form, convert in (FORMS | NEW_TABLE_FORMS).items():
        np.testing.assert_array_equal(loaded.predict(convert(new_table, tmp_path / "t")), expected, err_msg=form)
    alone = [loaded.predict(row)[0] for row in new_table.to_dict("records")]
    np.testing.assert_array_equal(alone, expected)
