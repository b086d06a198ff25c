# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
OLDEST ?= .venv-oldest
# More arguments for pip when it installs the tests' packages, such as torch==2.13.0.
PINS ?=
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --prefer-binary
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")

.PHONY: run test test-oldest lint benchmark docs venv

run: $(VENV)/installed-core
	$(BIN)/python agents/side_by_side.py

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

# The tests again, with each package that users get at the lowest version that setup.cfg allows.
test-oldest:
	$(MAKE) venv VENV=$(OLDEST)
	sed -n '/^dev =/q; s/^ *\([-A-Za-z0-9_]*\)\(\[.*\]\)*>=/\1==/p' setup.cfg > $(OLDEST)/lowest.txt
	$(MAKE) $(OLDEST)/installed-dev VENV=$(OLDEST) PINS="--constraint $(OLDEST)/lowest.txt"
	OMP_NUM_THREADS=1 $(OLDEST)/bin/pytest

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/installed-core
	$(BIN)/python -m benchmarks.speed

# The manual as a site: open site/index.html. A broken link fails the build.
docs: $(VENV)/installed-docs
	$(BIN)/mkdocs build

# An environment left by an older Python, or without pip, is made again.
venv:
	@$(BIN)/python -c 'import pip; $(NEW_ENOUGH)' 2>/dev/null || { \
	    $(PYTHON) -c '$(NEW_ENOUGH)' && $(PYTHON) -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV); }

$(VENV)/installed-core: setup.cfg | venv
	$(INSTALL) -e .
	touch $@

$(VENV)/installed-docs: setup.cfg | venv
	$(INSTALL) -e ".[docs]"
	touch $@ $(VENV)/installed-core

$(VENV)/installed-dev: setup.cfg | venv
	$(INSTALL) $(PINS) -e ".[dev]"
	touch $@ $(VENV)/installed-core $(VENV)/installed-docs
