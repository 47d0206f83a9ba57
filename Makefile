PYTHON ?= python3
BIN := .venv/bin

LOWEST ?= .venv/lowest

.PHONY: demo test test-lowest lowest lint bench setup lock

demo: setup
	$(BIN)/dossier run

# The tests start the command a hundred times, and Python may have been told to keep no bytecode.
test: lint
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto --dist loadgroup

# The tests again, on the oldest versions that pyproject.toml allows. It needs uv.
test-lowest: lowest
	$(LOWEST)/bin/pytest -n auto --dist loadgroup

# The development tools have no lower bounds, so they are installed around the pinned versions.
lowest:
	uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	uv pip compile pyproject.toml --resolution lowest-direct --python $(LOWEST)/bin/python --quiet --output-file $(LOWEST)/pins.txt
	uv pip install --quiet --python $(LOWEST)/bin/python --constraints $(LOWEST)/pins.txt --editable ".[dev]"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules

# The Python baseline renders with Jupyter, which gets an environment of its own.
bench: setup
	$(PYTHON) -m venv .venv/jupyter
	.venv/jupyter/bin/python -m pip install --quiet ipykernel nbclient matplotlib pandas pyyaml
	QUARTO_PYTHON=$(CURDIR)/.venv/jupyter/bin/python $(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.permutation_speed
	$(BIN)/python -m benchmarks.sampling_cost
	if command -v Rscript > /dev/null; then $(BIN)/python -m benchmarks.cv_speed; fi

setup: .venv/installed
	@$(BIN)/python -m modeldossier.report.quarto > /dev/null

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --require-hashes -r requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable .
	touch $@

lock:
	uv pip compile pyproject.toml --universal --generate-hashes --python-version 3.11 --extra dev --no-header --quiet --output-file requirements.lock
