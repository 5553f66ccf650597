PYTHON ?= python3
BIN := .venv/bin
# On Linux the plain build brings several GB of CUDA. Where pip is offered no CPU build, the net's tests are skipped.
TORCH ?= torch==2.13.0$(if $(filter Linux,$(shell uname)),+cpu)
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
BENCHMARKS := forest bandwidth tables contributions detours blend neural intervals study report command large

.PHONY: demo test test-oldest lint bench

demo: .venv/.installed
	$(BIN)/tablewood demo

test: .venv/.installed-dev .venv/.torch
	$(BIN)/pytest $(IN_PARALLEL)

# Every dependency at the lowest version that pyproject.toml allows. It needs uv, and several GB for PyTorch.
test-oldest:
	uv venv --quiet --clear .venv-oldest
	uv pip compile --quiet pyproject.toml --extra dask --extra neural --resolution lowest-direct -o .venv-oldest/pins.txt
	uv pip install --quiet --python .venv-oldest --requirements .venv-oldest/pins.txt --editable ".[dev]"
	.venv-oldest/bin/pytest $(IN_PARALLEL)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-bench
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done
	$(BIN)/python benchmarks/survey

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
