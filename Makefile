# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PACKAGES := app core migrations store worker

.PHONY: demo serve test check lint format bench

demo: .venv/installed
	$(BIN)/ergocert demo

serve: .venv/installed
	$(BIN)/ergocert serve

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

# The tests that start no server, beside the linters.
check: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 2 lint test ARGS='--quiet -m "not slow" tests/core tests/store tests/migrations'

lint: .venv/installed-dev .typing/ergocert/__init__.py
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/installed-bench
	$(BIN)/python -m bench.kernel

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/installed

# mypy and import-linter cannot follow the editable mapping from core/ to ergocert.core, so give them links.
.typing/ergocert/__init__.py:
	mkdir -p $(@D)
	for package in $(PACKAGES); do ln -sfn ../../$$package $(@D)/$$package; done
	ln -sf ../../package/__init__.py $@
