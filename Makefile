PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint benchmarks constraints

run: .venv/has-pqk
	$(BIN)/pqk run $(ARGS)

test: .venv/has-cache
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/has-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

constraints: .venv/has-dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

.venv/has-cache: .venv/has-dev
	sh scripts/cache-packages.sh 3.11 3.12 3.13
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-pqk: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing pqk into .venv; the first time takes a few minutes."
	$(INSTALL) .
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@ .venv/has-pqk
