PYTHON ?= python3
BIN := .venv/bin

OLDEST := .cache/oldest

.PHONY: demo test test-oldest lint

demo: .venv/.installed
	$(BIN)/rarebird demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto

# The built wheel, on the oldest libraries that pyproject.toml allows. PyTorch is left out.
test-oldest: | $(BIN)/pip
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python $(PYTHON) $(OLDEST)
	$(BIN)/uv pip install -q --python $(OLDEST) --only-binary :all: --resolution lowest-direct \
		-r pyproject.toml --extra dask --extra papers
	$(BIN)/uv pip install -q --python $(OLDEST) . playwright pytest pytest-xdist
	$(OLDEST)/bin/pytest -q -n auto --ignore tests/longtail

lint: .venv/.installed-dev
	$(BIN)/ruff check src tests benchmarks docs/*.py
	$(BIN)/ruff format --check src tests benchmarks docs/*.py
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -e ".[dev,dask,papers,longtail]"
	touch $@ .venv/.installed
