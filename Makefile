# Every target builds the environment it needs in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
OLDEST := $(BIN:$(VENV)/%=$(VENV)-oldest/%)

.PHONY: demo test test-install test-oldest lint test-slow bench calibration generated

demo: $(VENV)/.product
	$(BIN)/prespec demo

test: lint
	$(BIN)/pytest -q -n auto
	$(BIN)/python scripts/check_install.py wheel

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make test` checks the wheel. This also installs from the last commit, by a git URL.
test-install: $(VENV)/pyvenv.cfg
	$(BIN)/python scripts/check_install.py wheel git

# `make test` replays locks/ with the newest libraries. This does so with the oldest that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear $(VENV)-oldest
	$(PYTHON) scripts/oldest_pins.py > $(VENV)-oldest/pins.txt
	$(OLDEST)/python -m pip install -q -c $(VENV)-oldest/pins.txt -e ".[dev]"
	$(OLDEST)/prespec verify --replay
	$(OLDEST)/pytest -q -n auto -W ignore::DeprecationWarning

test-slow: $(VENV)/.tools
	$(BIN)/pytest -q -n auto -m slow

bench: $(VENV)/.tools
	$(BIN)/python -m compileall -q engine
	$(BIN)/python benchmarks/run.py $(ONLY)
	$(if $(filter wide,$(or $(ONLY),wide)),$(BIN)/python benchmarks/wide.py)

# Prints the table of docs/calibration.md.
calibration: $(VENV)/.tools
	$(BIN)/python benchmarks/calibration.py

# Rewrites schemas/ and docs/spec.md from the models.
generated: $(VENV)/.product
	$(BIN)/python -m prespec.spec.export .

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.tools: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ $(VENV)/.product
