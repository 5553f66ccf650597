import numpy as np
import pytest
from scipy.special import expit

from tablewood.models.blend.mixing import mix_classes
from tablewood.models.job import Rows
from tablewood.models.links import finish


def test_sharpening_over_time_does_not_make_a_rare_class_common():
    random = np.random.default_rng(0)
    logits = random.normal(-12, 3.5, 50_000)
    truth, blunt = random.random(50_000) < expit(logits), expit(logits / 2 - 1.3)[:, None]
    blunt *= truth.mean() / blunt.mean()
    held, shares = Rows(blunt, truth * 1.0, None), np.bincount(truth) / len(truth)
    mixer = mix_classes([blunt], ["probability"], held, shares, np.ones(1), over_time=True)
    assert mixer.calibration.strength > 1.5
    assert finish(mixer.mix([blunt], ["probability"]), "log-odds")[:, 1].mean() == pytest.approx(truth.mean(), rel=0.1)
