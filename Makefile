# Every target sets up what it needs inside the checkout. The machine needs only Python 3.11+.

PYTHON ?= python3
UV_VERSION := 0.14.0
TOOLS := .tools/uv-$(UV_VERSION)
UV := $(TOOLS)/bin/uv
# --inexact keeps what another target has installed.
SYNC := $(UV) sync --locked --inexact
BIN := .venv/bin
HADOOP := .tools/hadoop/fetched
# The newest Python that Numba supports.
NEWEST_PYTHON := 3.15.1
# Indirect dependencies are resolved as of these days, so that test-lowest always gets the same.
LOWEST_DAYS := --exclude-newer 2026-01-01 \
	--exclude-newer-package deltalake=2027-01-01 --exclude-newer-package arro3-core=2027-01-01
QUICK_EXTRAS := --extra delta --extra http --extra s3 --extra sql --group quick
QUICK_TESTS := tests/orders tests/io/read/test_delta.py tests/io/write/test_write_formats.py \
	tests/io/databases/test_sqlite.py tests/cli/test_spelling.py tests/services/test_storage.py
# In the environment $(1): all five miners with their checks and reports, then QUICK_TESTS.
define quick_tests
	NUMBA_BOUNDSCHECK=0 NUMBA_CACHE_DIR=$${NUMBA_CACHE_DIR:-.cache} \
		$(1)/bin/orework demo $(1)/demo >/dev/null
	NUMBA_BOUNDSCHECK=0 $(1)/bin/pytest -p no:cacheprovider -m "not spark" $(or $(ARGS),$(QUICK_TESTS))
endef
ifeq ($(shell uname -m),x86_64)
AVX2 := NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2
endif

ifdef DATA
export OREWORK_DATA := $(abspath $(DATA))
endif

.PHONY: help demo test test-local test-spark test-services test-cluster test-lowest test-newest \
	test-release docs reference lint format check bench bench-spark setup

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(UV) ## Mine a synthetic shop with all five miners, and write the reports to orework-demo/
	$(SYNC) --no-dev
	$(BIN)/orework demo

test: setup ## Run the tests; ARGS go to pytest, and DATA=folder adds the public data sets
	PATH="$(abspath $(TOOLS))/bin:$$PATH" $(BIN)/pytest $(ARGS)

test-local: setup ## Run the tests that need no Spark
	PATH="$(abspath $(TOOLS))/bin:$$PATH" $(BIN)/pytest -m "not spark" $(ARGS)

test-spark: setup ## Run the others
	$(BIN)/pytest -m spark $(ARGS)

test-release: setup ## Run a few oracle tests of each miner with no bounds checks, and AVX2 only
	NUMBA_BOUNDSCHECK=0 $(AVX2) $(BIN)/pytest --oracles 3 $(ARGS)

test-lowest: $(UV) ## Run the quick tests at the lower bounds of the dependencies
	$(UV) venv --quiet --clear --python $(PYTHON) .tools/lowest
	$(UV) pip install --quiet --no-compile-bytecode --python .tools/lowest/bin/python \
		--resolution lowest-direct $(LOWEST_DAYS) -e . -r pyproject.toml $(QUICK_EXTRAS) \
		--extra mongo --extra sklearn --extra spark
	$(call quick_tests,.tools/lowest)
	NUMBA_BOUNDSCHECK=0 .tools/lowest/bin/pytest tests/engine/test_spark_types.py -k "PST or other"

test-newest: $(UV) .tools/python-$(NEWEST_PYTHON) ## Run the quick tests on the newest Python
	rm -rf .tools/newest/demo
	UV_PROJECT_ENVIRONMENT=.tools/newest $(UV) sync --quiet --locked --no-compile-bytecode \
		--python .tools/python-$(NEWEST_PYTHON)/bin/python --no-default-groups $(QUICK_EXTRAS) \
		--extra mongo
	$(call quick_tests,.tools/newest)

test-services: setup ## Test with real databases, S3, FTP and HTTP; it installs and starts them
	tests/services/install.sh
	PATH="$$PATH:$(abspath .tools/mongodb/bin)" $(BIN)/pytest tests/services $(ARGS)

test-cluster: setup $(HADOOP) ## Test on HDFS and YARN, which it fetches, starts and stops
	PATH="$(abspath $(TOOLS))/bin:$$PATH" $(BIN)/pytest tests/cluster $(ARGS)

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup ## Build the manual as a site in site/, and check that its reference is current
	$(BIN)/python docs/reference.py --check
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict --quiet

reference: setup ## Write the manual's reference pages from the source
	$(BIN)/python docs/reference.py

format: setup ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

check: lint docs test test-services test-cluster test-lowest test-newest test-release ## Do all that CI does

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

.tools/python-%:
	@command -v micromamba >/dev/null || { echo "Put micromamba on PATH first." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $@) --channel conda-forge 'python=$*=*_cp$(subst .,,$(basename $*))'

$(UV):
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet uv==$(UV_VERSION)
