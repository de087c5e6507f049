# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
DENO := NO_COLOR=1 DENO_NO_UPDATE_CHECK=1 $(BIN)/deno
PACKAGES := app core migrations store worker

.PHONY: demo serve test test-all check lint lint-js format bench constraints

demo: .venv/installed
	$(BIN)/ergocert demo

serve: .venv/installed
	$(BIN)/ergocert serve

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m "not extended" $(ARGS)

test-all: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

# The tests that start no server, beside the linters.
check: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 2 lint test ARGS='--quiet -m "not slow" tests/core tests/store tests/migrations'

lint: .venv/installed-dev .typing/ergocert/__init__.py lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

# The scripts have no types, so of the type checker's errors only these count: an unknown name, module or export.
lint-js: $(BIN)/deno
	$(DENO) lint --quiet app/web/static
	! $(DENO) check --no-remote --no-npm app/web/static/*.js 2>&1 \
		| grep -A3 -P '^TS(2304|2552|2307|2305|2459|2724) |^error: (?!Type checking failed)'

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/installed-bench
	$(BIN)/python -m bench.kernel

# Pins what is installed, without a build's label such as +cpu, and without the packages that a CUDA build of torch picks.
constraints: .venv/installed-dev $(BIN)/deno
	{ echo '# The versions that the tests run against. `make constraints` writes this file.'; \
	  $(BIN)/pip list --format freeze --exclude-editable \
		| grep -viE '^(pip|triton|(nvidia|cuda)[-_].*)==' | sed 's/+.*//'; } >constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/installed

# Only the page's linter needs Deno, so the tests do not wait for it.
$(BIN)/deno: constraints.txt | .venv/installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --ignore-installed deno
	touch $@

# mypy and import-linter cannot follow the editable mapping from core/ to ergocert.core, so give them links.
.typing/ergocert/__init__.py:
	mkdir -p $(@D)
	for package in $(PACKAGES); do ln -sfn ../../$$package $(@D)/$$package; done
	ln -sf ../../package/__init__.py $@
