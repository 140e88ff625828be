PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint

demo: .venv/.installed
	$(BIN)/aspectra demo

test: .venv/.installed-for-tests
	$(BIN)/python -m pytest

quick: .venv/.installed-for-tests
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -m 'not slow' --numprocesses 2 --dist loadfile

lint: .venv/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "aspectra needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[cluster,encoder,lint,test]'
	@touch $@ .venv/.installed
