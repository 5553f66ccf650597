"""The manual's examples run as written, its links lead somewhere, and it names everything that is public."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import tablewood as tw
from tablewood.cli.app import app
from tablewood.cli.running import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
KAGGLE = {
    "train.csv": "titanic/train.csv",
    "test.csv": "titanic/test.csv",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [words for words in lines if words[:1] == ["tablewood"]]


def pages_with(examples):
    return pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)


def copy_titanic(request):
    for name, source in KAGGLE.items():
        shutil.copyfile(request.getfixturevalue("data_dir") / source, name)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning", "ignore:More than 20 figures")
@pages_with(lambda page: blocks(page, "python"))
def test_the_python_runs(page, request):
    code = "\n".join(blocks(page, "python"))
    if "neural" in code.lower():
        pytest.importorskip("torch", reason="the net needs PyTorch")
    if "dask" in code:
        pytest.importorskip("distributed", reason="clusters need Dask")
    if page.name == "titanic.md":
        copy_titanic(request)
    exec(compile(code, page.name, "exec"), {"__name__": "__main__"})


@pages_with(commands)
def test_the_commands_run(page, capsys):
    """Those that need Kaggle's files or a cluster are run by the tests of their own subjects."""
    sales = tw.demo_table(2_400)
    sales[:2_100].write_csv("sales.csv")
    sales[2_100:].write_csv("labelled.csv")
    sales[2_100:].drop("price").write_csv("new.csv")
    for words in commands(page):
        if not any(word.lower() in KAGGLE or word == "--scheduler" for word in words):
            assert run(app, words[1:]) == 0, (words, capsys.readouterr().err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}, (path, anchor)


def test_the_interface_page_names_everything_public():
    assert set(re.findall(r"`tw\.(\w+)", (ROOT / "docs" / "api.md").read_text())) == set(tw.__all__)
