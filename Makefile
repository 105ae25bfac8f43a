PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench test lint

bench: .venv/installed
	$(BIN)/inpaint-bench run --methods pcnn,ica

test: .venv/installed
	$(BIN)/python -m pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
