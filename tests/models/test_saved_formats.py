"""Files of every released format still open, and predict what they did when saved. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest

import tablewood as tw

FILES = sorted(Path(__file__).parent.glob("format_*/*.tw"))


@pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_predicts_what_it_did(path):
    model, expected = tw.load(path), json.loads((path.parent / "predictions.json").read_text())[path.stem]
    predict = getattr(model, "predict_proba", model.predict)
    np.testing.assert_allclose(predict(path.parent / "rows.csv"), expected, rtol=1e-12, atol=1e-15)
