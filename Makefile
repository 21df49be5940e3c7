# Every target sets up what it needs in .venv. Pass overrides as ARGS="model=fm seed=1".
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
# No globbing, as in data.sources=[pypi].
.SHELLFLAGS := -fc

.PHONY: sweep reproduce compare ui test programs lint smoke bench

sweep: .venv/.base
	$(BIN)/python -m src.sweep $(ARGS)

reproduce compare: .venv/.base
	$(BIN)/recsweep $@ $(ARGS)

ui: .venv/.base
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/mlflow ui --backend-store-uri sqlite:///mlflow.db $(ARGS)

test:
	$(MAKE) --no-print-directory --jobs=2 programs lint smoke
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder $(ARGS)

programs:
	sh .ci/programs

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# In a new folder, so that it trains every time and leaves your own runs alone.
smoke: .venv/.dev
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && cd "$$folder" && \
	env -u MLFLOW_TRACKING_URI -u RECSWEEP_STORAGE -u RECSWEEP_SCHEDULER "$(CURDIR)/$(BIN)/recsweep" sweep sweeps=smoke

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The tests start sooner if Python compiles just the modules that they import, and keeps the result.
unexport PYTHONDONTWRITEBYTECODE
.venv/.base: PACKAGE := --editable .
.venv/.dev: PACKAGE := --editable '.[dev,cluster]' --no-compile
.venv/.bench: PACKAGE := --editable '.[bench]'
.venv/.base .venv/.dev .venv/.bench: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. With torch's CUDA build this downloads about 3 GB; README.md has the CPU-only route."
	$(PIP) --quiet pip  # the pinned one installs in half the time of Python 3.11's own
	$(PIP) $(PACKAGE)
	touch $@
