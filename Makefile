# Every target sets up what it needs inside the checkout. The machine needs only Python 3.11+.

PYTHON ?= python3
UV_VERSION := 0.14.0
TOOLS := .tools/uv-$(UV_VERSION)
UV := $(TOOLS)/bin/uv
# --inexact keeps what another target has installed.
SYNC := $(UV) sync --locked --inexact
BIN := .venv/bin

ifdef DATA
export OREWORK_DATA := $(abspath $(DATA))
endif

.PHONY: help demo test test-services lint format check bench setup

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(UV) ## Mine a small synthetic shop
	$(SYNC) --no-dev
	$(BIN)/orework demo

test: setup ## Run the tests; ARGS go to pytest, and DATA=folder adds the public data sets
	PATH="$(abspath $(TOOLS))/bin:$$PATH" $(BIN)/pytest $(ARGS)

test-services: setup ## Test with PostgreSQL, MariaDB and MongoDB, which it installs, starts and stops
	tests/services/install.sh
	PATH="$$PATH:$(abspath .tools/mongodb/bin)" $(BIN)/pytest tests/services $(ARGS)

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

check: lint test test-services ## Do all that CI does

bench: $(UV) ## Time orework beside its peers; takes ARGS and DATA=folder
	$(SYNC) --group bench
	$(BIN)/python -m benchmarks $(ARGS)

setup: $(UV) ## Make the environment in .venv, with all extras and the tools for development
	$(SYNC) --all-extras

$(UV):
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet uv==$(UV_VERSION)
