PYTHON ?= python3
BIN := .venv/bin
# On Linux the plain build brings several GB of CUDA. Where pip is offered no CPU build, the net's tests are skipped.
TORCH ?= torch==2.13.0$(if $(filter Linux,$(shell uname)),+cpu)
BENCHMARKS := forest tables contributions detours splits_and_scores blend neural intervals study report command large

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/tablewood demo

test: .venv/.installed-dev .venv/.torch
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-bench
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.torch: | .venv/.installed-dev
	($(BIN)/python -c "import torch" 2>/dev/null || $(BIN)/pip install --quiet --disable-pip-version-check "$(TORCH)") \
		&& touch $@ || echo "PyTorch is not installed; docs/neural.md says how to test the net."

# Each stamp stands for one set of dependencies, installed again only when pyproject.toml changes.
.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@ .venv/.installed
