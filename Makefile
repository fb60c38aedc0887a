# Every target sets up what it needs inside the checkout. The machine needs only Python 3.11+.

PYTHON ?= python3
UV_VERSION := 0.14.0
TOOLS := .tools/uv-$(UV_VERSION)
UV := $(TOOLS)/bin/uv
# --inexact keeps what another target has installed.
SYNC := $(UV) sync --locked --inexact
BIN := .venv/bin
HADOOP := .tools/hadoop/fetched

ifdef DATA
export OREWORK_DATA := $(abspath $(DATA))
endif

.PHONY: help demo test test-services test-cluster lint format check bench bench-spark setup

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(UV) ## Mine a synthetic shop with all five miners, and write the reports to orework-demo/
	$(SYNC) --no-dev
	$(BIN)/orework demo

test: setup ## Run the tests; ARGS go to pytest, and DATA=folder adds the public data sets
	PATH="$(abspath $(TOOLS))/bin:$$PATH" $(BIN)/pytest $(ARGS)

test-services: setup ## Test with PostgreSQL, MariaDB and MongoDB, which it installs, starts and stops
	tests/services/install.sh
	PATH="$$PATH:$(abspath .tools/mongodb/bin)" $(BIN)/pytest tests/services $(ARGS)

test-cluster: setup $(HADOOP) ## Test on HDFS and YARN, which it fetches, starts and stops
	PATH="$(abspath $(TOOLS))/bin:$$PATH" $(BIN)/pytest tests/cluster $(ARGS)

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

check: lint test test-services test-cluster ## Do all that CI does

bench: $(UV) ## Time orework beside its peers; takes ARGS and DATA=folder
	$(SYNC) --group bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-spark: $(UV) ## Time orework on Spark, beside MLlib and Spark SQL; about 20 minutes
	$(SYNC) --all-extras --group bench
	$(BIN)/python -m benchmarks cluster

setup: $(UV) ## Make the environment in .venv, with all extras and the tools for development
	$(SYNC) --all-extras

$(HADOOP): tests/cluster/pom.xml
	@command -v mvn >/dev/null || { echo "Install Maven first, as in: sudo apt-get install maven" >&2; exit 1; }
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $<
	touch $@

$(UV):
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet uv==$(UV_VERSION)
