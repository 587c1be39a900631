# Every target builds the environment it needs in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test test-install lint test-slow bench calibration generated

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

test-slow: $(VENV)/.tools
	$(BIN)/pytest -q -n auto -m slow

bench: $(VENV)/.tools
	$(BIN)/python -m compileall -q engine
	$(BIN)/python benchmarks/run.py $(ONLY)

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
