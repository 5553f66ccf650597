"""What is known to be wrong with the public tables is found, and nothing else is dropped as a leak."""

import pytest

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def columns_of(found, kind):
    return [finding.columns for finding in found.findings if finding.kind == kind]


def test_bike_sharing_has_a_sum_that_leaks_and_a_counter_that_tracks_time(data_dir):
    found = tw.check(data_dir / "bike_sharing/hour.csv", "cnt", n_jobs=1)
    assert [set(columns) for columns in columns_of(found, "leak")] == [{"casual", "registered"}]
    assert found.time == "dteday"
    assert ("instant",) in columns_of(found, "drift")


def test_hotel_bookings_has_two_leaks_and_duplicate_rows(data_dir):
    table = tw.read_table(data_dir / "hotel_bookings/hotel_bookings.csv.gz").gather_every(8)
    study = tw.fit(table, "is_canceled", effort="quick", skip=["derive", "simplify"], n_jobs=1)
    assert columns_of(study, "leak") == [("reservation_status",), ("reservation_status_date",)]
    assert columns_of(study, "duplicates")
    assert (study.time, study.other_split) == (None, None)


def test_bulldozers_has_a_placeholder_year_ids_that_track_time_and_needless_columns(data_dir):
    table = tw.read_table(data_dir / "bulldozers/labelled.csv.gz").gather_every(4)
    study = tw.fit(table, "SalePrice", time="saledate", metric="rmsle", effort="quick", n_jobs=1)
    assert ("YearMade",) in columns_of(study, "placeholder")
    assert {"SalesID", "MachineID"} <= set(study.drift.proxies)
    assert len(study.kept_columns) < 2 / 3 * study.columns
    assert not columns_of(study, "leak")


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("titanic/train.csv", "Survived"),
        ("adult/train.csv.gz", "income"),
        ("ames/AmesHousing.tsv", "SalePrice"),
        ("letter/letter.csv", "lettr"),
    ],
)
def test_an_honest_table_has_no_leak(data_dir, file, target):
    assert not columns_of(tw.check(data_dir / file, target, n_jobs=1), "leak")
