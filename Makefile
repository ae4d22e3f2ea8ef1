PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test setup paper

demo: $(READY)
	$(BIN)/sweep run demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

setup: $(READY)

paper: $(READY)
	$(BIN)/sweep data fetch protoroles
	$(BIN)/sweep run oc-vs-fa

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "sweeplab needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 2; }
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[blm,dev]'
	@touch $@
