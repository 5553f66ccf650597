import pickle
import subprocess
import sys

import numpy as np
import pytest

import tablewood as tw
from tablewood.models.archive import read_archive, write_archive

pytest.importorskip("torch", reason="training a net needs PyTorch; see docs/neural.md")
pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")

WITHOUT_PYTORCH = """
import pickle, sys

class Absent:
    def find_spec(self, name, path=None, target=None):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'")

sys.meta_path.insert(0, Absent())
import numpy as np
import tablewood as tw

for net in tw.load("net.tw"), pickle.load(open("net.pickle", "rb")):
    np.testing.assert_array_equal(net.predict("rows.parquet"), np.load("expected.npy"))
for model in net, tw.BlendClassifier(["forest", "neural"]):
    try:
        model.fit("no such file.csv", [0, 1])
    except tw.TablewoodError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def table():
    table = tw.demo_table(600)
    return table.drop("price"), table["price"]


@pytest.fixture(scope="module")
def net(table):
    return tw.NeuralRegressor((8, 4), epochs=2, log_target=True, output_range=(1, None), n_jobs=1).fit(*table)


def test_a_saved_net_predicts_without_pytorch_and_fitting_names_the_extra(net, table, tmp_path):
    net.save(tmp_path / "net.tw")
    (tmp_path / "net.pickle").write_bytes(pickle.dumps(net))
    table[0].write_parquet(tmp_path / "rows.parquet")
    np.save(tmp_path / "expected.npy", net.predict(table[0]))
    done = subprocess.run([sys.executable, "-c", WITHOUT_PYTORCH], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('pip install ".[neural]"') == 2


def test_a_blend_with_a_net_of_classes_comes_back_the_same(table, tmp_path):
    X, y = table[0], table[1].rank("ordinal") % 3
    members = [tw.ForestClassifier(5), tw.NeuralClassifier([8], epochs=2)]
    blend = tw.BlendClassifier(members, weights=[1, 1], n_jobs=1).fit(X, y)
    blend.save(tmp_path / "blend.tw")
    loaded = tw.load(tmp_path / "blend.tw")
    np.testing.assert_array_equal(loaded.predict_proba(X), blend.predict_proba(X))
    np.testing.assert_array_equal(loaded.members_[1].losses_, blend.members_[1].losses_)


def test_every_array_of_the_net_is_checked(net, tmp_path):
    net.save(path := tmp_path / "net.tw")
    document, arrays = read_archive(path)
    for name in net._store().arrays:
        array = arrays[name]
        poisoned = np.full_like(array, np.nan if array.dtype.kind == "f" else 10**6)
        for damaged in np.append(array, array[:1]), poisoned:
            write_archive(path, document, arrays | {name: damaged})
            with pytest.raises(tw.TablewoodError, match="damaged"):
                tw.load(path)
    for change in {"nets": -1}, {"layers": [8, -1]}, {"layers": [4, 8]}, {"epochs": 3}, {"output": {}}:
        write_archive(path, document | change, arrays)
        with pytest.raises(tw.TablewoodError, match="damaged"):
            tw.load(path)
