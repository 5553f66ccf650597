"""Files of every released format still open, and predict what they did when saved. Never write them again."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tablewood as tw
from tablewood.models.archive import FORMAT_VERSION

FILES = sorted(Path(__file__).parent.glob("format_*/*.tw"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def recorded(path, name):
    file = path.with_name(f"{name}.json")
    return json.loads(file.read_text()).get(path.stem) if file.exists() else None


def assert_as_recorded(model, path):
    rows = path.with_name("rows.csv")
    has_net = any(hasattr(one, "nets_") for one in [model, *getattr(model, "members_", ())])
    close = {"rtol": 1e-4, "atol": 1e-6} if has_net else {"rtol": 1e-12, "atol": 1e-15}  # a net works in float32
    predict = getattr(model, "predict_proba", model.predict)
    np.testing.assert_allclose(predict(rows), recorded(path, "predictions"), **close)
    if intervals := recorded(path, "intervals"):
        np.testing.assert_allclose(model.predict_interval(rows, 0.8), intervals, **close)


@each_file
def test_a_saved_model_predicts_what_it_did_and_can_be_saved_again(path, tmp_path):
    assert_as_recorded(model := tw.load(path), path)
    model.save(tmp_path / "again.tw")
    assert_as_recorded(tw.load(tmp_path / "again.tw"), path)


def test_the_present_format_has_a_file_of_each_estimator():
    saved = {type(tw.load(path)).__name__ for path in FILES if path.parent.name == f"format_{FORMAT_VERSION}"}
    assert saved == {name for name in tw.__all__ if name.endswith(("Regressor", "Classifier"))}


def test_no_file_needs_the_library_that_trained_it():
    script = """if True:
        import pathlib, sys, tablewood
        for path in map(pathlib.Path, sys.argv[1:]):
            tablewood.load(path).predict(path.with_name("rows.csv"))
        assert not sys.modules.keys() & {"torch", "lightgbm"}
    """
    subprocess.run([sys.executable, "-W", "ignore", "-c", script, *FILES], check=True)
