# Every target sets up what it needs in .venv. Pass overrides as ARGS="model=fm seed=1".
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# No globbing, as in data.sources=[pypi].
.SHELLFLAGS := -fc

.PHONY: sweep reproduce compare ui test lint smoke bench

sweep: .venv/.base
	$(BIN)/python -m src.sweep $(ARGS)

reproduce compare: .venv/.base
	$(BIN)/recsweep $@ $(ARGS)

ui: .venv/.base
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/mlflow ui $(ARGS)

test: lint smoke
	sh .ci/programs
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# In a new folder, so that it trains every time and leaves your own runs alone.
smoke: .venv/.dev
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && cd "$$folder" && \
	env -u MLFLOW_TRACKING_URI -u RECSWEEP_STORAGE -u RECSWEEP_SCHEDULER "$(CURDIR)/$(BIN)/recsweep" sweep sweeps=smoke

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: EXTRAS :=
.venv/.dev: EXTRAS := [dev,cluster]
.venv/.bench: EXTRAS := [bench]
.venv/.base .venv/.dev .venv/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.$(EXTRAS)'
	touch $@
