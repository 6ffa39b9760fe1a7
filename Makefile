# `make demo` and `make test` need only Python 3.11 or later, and install the versions in requirements.lock.
PYTHON ?= python3
VENV ?= .venv
PYTEST_ARGS ?=
# With UV=uv, `install` takes seconds in place of minutes.
UV ?=
BIN := $(VENV)/bin
PIP_INSTALL := $(if $(UV),$(UV) pip install --compile-bytecode --python $(BIN)/python,$(BIN)/python -m pip install)
# One thread a worker, or the workers' thread pools fight over the cores.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
SIDE_BY_SIDE := --numprocesses auto --dist loadfile --no-loadscope-reorder

# The tests start many processes, and each would compile the package again.
export PYTHONDONTWRITEBYTECODE :=

.PHONY: demo test test-slow lint docs lowest install lock

demo: install
	$(BIN)/isopure-pm demo --out demo --overwrite

test: install
	$(ONE_THREAD) $(BIN)/pytest $(SIDE_BY_SIDE) -m 'not slow' $(PYTEST_ARGS)

test-slow: install
	$(ONE_THREAD) $(BIN)/pytest $(SIDE_BY_SIDE) -m slow $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(patsubst %,build/%,$(wildcard notebooks/*.ipynb)) | install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "Open build/site/index.html"

build/notebooks/%.ipynb: notebooks/%.ipynb $(shell find isopure_pm models -name '*.py') | install
	$(ONE_THREAD) $(BIN)/jupyter nbconvert --log-level WARN --execute --to notebook --output-dir $(@D) $<

# Needs uv. The tests, with each dependency at the lowest version that pyproject.toml allows.
# The `dev` extra would raise some of them, and old versions warn about each other.
TEST_TOOLS := blitzgsea graphviz gseapy hypothesis openpyxl playwright pytest pytest-xdist
lowest:
	$(or $(UV),uv) venv --quiet --clear --python 3.11 .venv-lowest
	$(or $(UV),uv) pip install --quiet --python .venv-lowest --resolution lowest-direct -r pyproject.toml --extra cluster
	$(or $(UV),uv) pip install --quiet --python .venv-lowest --editable . $(TEST_TOOLS)
	$(ONE_THREAD) .venv-lowest/bin/pytest $(SIDE_BY_SIDE) -W ignore $(PYTEST_ARGS)

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) --quiet --no-deps --requirement requirements.lock
	$(PIP_INSTALL) --quiet --no-deps --editable .
	touch $@

# Needs uv. One file covers every supported Python, and so both PyMC generations.
lock:
	$(or $(UV),uv) pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file requirements.lock
