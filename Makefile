# Each target does its own set-up, from the versions pinned in constraints.txt.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraint constraints.txt
# uv installs no bytecode, so without Python's own cache each new process would compile Airflow and pandas again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint airflow benchmarks-env docker-check install-check pins

demo: .venv/.demo
	$(BIN)/uppsne demo

test: .venv/.dev .venv/.browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

quick: .venv/.dev
	$(BIN)/pytest --numprocesses 2 -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

airflow: .venv/.airflow
	$(BIN)/python -m uppsne_connectors.airflow.local dags .airflow

benchmarks-env: .venv/.dev

docker-check: .venv/.dev
	$(BIN)/python docker/check.py

# The oldest versions that pyproject.toml allows, a wheel and a git URL, each in a fresh virtualenv.
install-check: $(UV)
	PYTHON=$(PYTHON) bash tests/installs.sh $(abspath $(UV))

pins: $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --group dev --group benchmarks \
		--universal --python-version 3.11 --no-annotate --no-header --output-file constraints.txt

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv==0.14.0

$(BIN)/python: | $(UV)
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/python $(UV)
	$(INSTALL) --editable ".[sandbox]"
	@touch $@

.venv/.airflow: pyproject.toml constraints.txt | $(BIN)/python $(UV)
	$(INSTALL) --editable ".[sandbox,airflow]"
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python $(UV)
	$(INSTALL) --editable ".[sandbox,airflow,s3,dask]" --group dev --group benchmarks
	$(INSTALL) --no-deps neomodel==7.0.0  # for one test; it would hold the driver back
	@touch $@

# The dashboard's tests drive Chromium: the one on PATH, else Debian's (as root), else Playwright's own.
.venv/.browser: | .venv/.dev
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
		|| $(BIN)/playwright install chromium
	@touch $@
