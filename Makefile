PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/tablewood demo

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-bench
	for name in forest tables contributions detours splits_and_scores; do $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Each stamp stands for one set of dependencies, installed again only when pyproject.toml changes.
.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@ .venv/.installed
