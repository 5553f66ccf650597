"""A model file gives back the same model, or a clear error."""

import io
import json
import zipfile
from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import tablewood as tw
from tablewood.demo import truths

TABLE = tw.demo_table(400)
X, PRICE = TABLE.drop(truths.TARGET), TABLE[truths.TARGET].to_numpy()
BAND = np.digitize(PRICE, np.quantile(PRICE, [0.3, 0.6]))
ARRAY = np.random.default_rng(0).normal(size=(400, 3))


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(name):
    return members_of(Path(__file__).parent / "format_2" / f"{name}.tw")


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.tw"
    tw.ForestClassifier(3, random_state=0).fit(ARRAY, BAND).save(path)
    return members_of(path)


def zipped(folder, members, packing=zipfile.ZIP_STORED):
    with zipfile.ZipFile(folder / "changed.tw", "w", packing) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return folder / "changed.tw"


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("rows", [X, ARRAY], ids=["table", "array"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (tw.ForestRegressor(30, log_target=True, oob_score=True), PRICE),
        (tw.ForestClassifier(5, class_weight={0: 2.0}), BAND.astype(np.int8)),
        (tw.ForestClassifier(5), np.array(["é", "b", "c"], object)[BAND]),
        (tw.ForestClassifier(5, max_features=np.float64(0.5)), BAND > 0),
    ],
)
def test_a_trip_through_the_file_changes_nothing(model, y, rows, tmp_path):
    model.fit(rows, y).save(tmp_path / "model.tw")
    loaded = tw.load(tmp_path / "model.tw")
    assert loaded.get_params() == model.get_params()
    assert loaded.predict(rows).dtype == model.predict(rows).dtype
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows))
    np.testing.assert_array_equal(loaded.predict_trees(rows), model.predict_trees(rows))
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    loaded.save(tmp_path / "again.tw")
    assert (tmp_path / "again.tw").read_bytes() == (tmp_path / "model.tw").read_bytes()


def test_a_large_file_is_written_and_read_as_a_small_one_is(members, tmp_path, monkeypatch):
    monkeypatch.setattr("tablewood.models.archive._SMALL", 0)
    monkeypatch.setattr("tablewood.models.archive._PIECE", 7)
    tw.load(zipped(tmp_path, members)).save(tmp_path / "again.tw")
    assert members_of(tmp_path / "again.tw") == members


def test_it_holds_json_and_plain_arrays_alone(members):
    assert json.loads(members["model.json"])["format_version"] == 2
    assert all(
        np.load(io.BytesIO(members[name]), allow_pickle=False).ndim == 1 for name in members.keys() - {"model.json"}
    )


def test_a_newer_format_asks_for_an_upgrade(members, tmp_path):
    newer = json.dumps(json.loads(members["model.json"]) | {"format_version": 99})
    with pytest.raises(tw.TablewoodError, match=r"version 99.*Upgrade"):
        tw.load(zipped(tmp_path, members | {"model.json": newer}))


def test_a_cut_or_flipped_file_is_refused_or_unchanged(members, tmp_path):
    path = zipped(tmp_path, members)
    whole, expected = path.read_bytes(), tw.load(path).predict_proba(ARRAY)
    for place in range(0, len(whole), len(whole) // 150):
        path.write_bytes(whole[:place])
        with pytest.raises(tw.TablewoodError, match="damaged"):
            tw.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            loaded = tw.load(path)
        except tw.TablewoodError:
            continue
        np.testing.assert_array_equal(loaded.predict_proba(ARRAY), expected)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("splits", "child", [0, 0]),
        ("splits", "child", [10**6, -1]),
        ("splits", "feature", 3),
        ("splits", "threshold", np.nan),
        ("roots", None, -(10**6)),
        ("tree_starts", None, 0),
        ("leaf_starts", None, 10**6),
        ("leaf_weights", None, 0),
        ("entry_outputs", None, 3),
        ("entry_values", None, 1.5),
    ],
)
def test_arrays_that_would_mislead_a_kernel_are_refused(members, tmp_path, name, field, value):
    array = np.load(io.BytesIO(members[f"{name}.npy"]))
    (array if field is None else array[field])[1] = value
    with pytest.raises(tw.TablewoodError, match="damaged"):
        tw.load(zipped(tmp_path, members | {f"{name}.npy": as_npy(array)}))


def test_every_part_is_needed_and_no_object_is_unpickled(members, tmp_path):
    changes = [{name: content for name, content in members.items() if name != lost} for lost in members]
    changes.append(members | {"roots.npy": as_npy(np.array([print], object))})
    document = json.loads(members["model.json"])
    for key in ("estimator", "parameters", "classes", "n_features", "schema", "metric", "training"):
        changes.append(members | {"model.json": json.dumps(document | {key: [1]})})
    for changed in changes:
        with pytest.raises(tw.TablewoodError, match="damaged"):
            tw.load(zipped(tmp_path, changed))


def test_links_are_accepted_only_where_they_make_trees(members, tmp_path):
    def reached(link, first_split):
        """Every node below a link, by walking; a link out of the arrays or back up counts as a node of no tree."""
        if link < 0 or not first_split <= link < len(changed):
            return [link if link < 0 else 10**9]
        return [link, *(node for child in changed["child"][link].tolist() for node in reached(child, link + 1))]

    splits, roots, starts = (np.load(io.BytesIO(members[f"{name}.npy"])) for name in ("splits", "roots", "tree_starts"))
    random, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        changed, (one, side, other_side) = splits.copy(), random.integers([len(splits), 2, 2])
        links, other = changed["child"], (one + random.integers(4)) % len(splits)
        links[one, side], links[other, other_side] = links[other, other_side], links[one, side]
        links[one, side] += random.choice([0, 0, 0, 1, -1])
        verdicts.append(
            all(
                sorted(reached(root, 0)) == [*range(-end, -first), *range(first - tree, end - tree - 1)]
                for tree, (root, first, end) in enumerate(zip(roots.tolist(), starts, starts[1:], strict=False))
            )
        )
        with nullcontext() if verdicts[-1] else pytest.raises(tw.TablewoodError, match="damaged"):
            tw.load(zipped(tmp_path, members | {"splits.npy": as_npy(changed)}))
    assert 30 < sum(verdicts) < 120


@pytest.mark.parametrize("packing", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_file_that_was_zipped_again_opens_unless_it_could_unpack_without_limit(members, tmp_path, packing):
    with nullcontext() if packing == zipfile.ZIP_DEFLATED else pytest.raises(tw.TablewoodError, match="unknown way"):
        assert tw.load(zipped(tmp_path, members, packing)).n_features_in_ == 3


def test_the_limit_on_unpacking_never_refuses_a_file_of_ours(members, tmp_path, monkeypatch):
    monkeypatch.setattr("tablewood.models.archive._FREE_BYTES", 1000)
    monkeypatch.setattr("tablewood.models.archive._MOST_GROWTH", 1)
    tw.OneRRegressor().fit(X, PRICE).save(tmp_path / "model.tw")
    assert tw.load(tmp_path / "model.tw").n_features_in_ == X.width
    with pytest.raises(tw.TablewoodError, match="unpacks to far more"):
        tw.load(zipped(tmp_path, members | {"padding": bytes(10**6)}, zipfile.ZIP_DEFLATED))


@pytest.mark.parametrize("end", [1e300, np.nan])
def test_a_range_that_no_date_reaches_is_still_put_in_words(end, tmp_path):
    members = saved("forest_regressor")
    ends = np.load(io.BytesIO(members["ranges/low.npy"]))
    members |= {"ranges/low.npy": as_npy(np.full_like(ends, end)), "ranges/high.npy": as_npy(ends)}
    assert "sale_date" in repr(tw.load(zipped(tmp_path, members)).out_of_range(X))


def test_half_of_a_utf16_pair_is_replaced_and_a_whole_one_is_kept(tmp_path):
    members = saved("tree_regressor")
    members["model.json"] = members["model.json"].replace(b'"age"', rb'"\ud800\ud83d\ude42"')
    assert tw.load(zipped(tmp_path, members)).schema_.derived[0].name == "\ufffd\U0001f642"


def test_a_member_that_shares_the_matrix_must_share_the_schema(tmp_path):
    members = saved("blend_with_trend")
    members["model.json"] = members["model.json"].replace(b'"shared"', b"null")
    with pytest.raises(tw.TablewoodError, match="does not fit the blend"):
        tw.load(zipped(tmp_path, members))


@pytest.mark.parametrize("value", [Fraction(1, 2), np.nan])
def test_a_parameter_that_json_cannot_hold_is_refused(value, tmp_path):
    with pytest.raises(tw.TablewoodError, match="cannot hold"):
        tw.ForestRegressor(2).fit(ARRAY, PRICE).set_params(max_features=value).save(tmp_path / "model.tw")


def test_a_lack_of_memory_is_not_blamed_on_the_file(members, tmp_path, monkeypatch):
    monkeypatch.setattr("tablewood.models.archive._read_array", lambda *_: np.empty(2**58))
    with pytest.raises(tw.TablewoodError, match="not enough memory"):
        tw.load(zipped(tmp_path, members))


def test_saving_over_a_private_file_keeps_it_private(tmp_path):
    (path := tmp_path / "model.tw").touch(0o600)
    mode = path.stat().st_mode
    tw.ForestRegressor(2).fit(ARRAY, PRICE).save(path)
    assert path.stat().st_mode == mode


def test_a_missing_file_and_an_unfitted_model_are_named(tmp_path):
    with pytest.raises(tw.TablewoodError, match="Cannot open"):
        tw.load(tmp_path / "none.tw")
    with pytest.raises(tw.TablewoodError, match="not fitted"):
        tw.ForestRegressor().save(tmp_path / "model.tw")
