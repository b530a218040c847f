PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
TESTS ?= tests
LOWEST = .venv-lowest
PYTEST = pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(TESTS)

.PHONY: demo test test-lowest lint results

demo: $(VENV)/has-package
	$(BIN)/mixstudy run experiments/quickstart.toml
	$(BIN)/mixstudy report results/quickstart

test: $(VENV)/has-test
	$(BIN)/$(PYTEST)

# On the lowest release that pyproject.toml allows of each dependency. PYTHON must be 3.11.
test-lowest: $(LOWEST)/has-lowest
	$(LOWEST)/bin/mixstudy run --help >/dev/null
	$(LOWEST)/bin/$(PYTEST)

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

results: $(VENV)/has-package
	$(BIN)/python experiments/publish.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(LOWEST)/has-lowest: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
	  pyproject.toml --output-file $(LOWEST)/pins.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/pins.txt \
	  --editable '.[test]'
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
