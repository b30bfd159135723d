# By its real path: a system pool's daemons must be able to read it, and pyenv's links lead through a home directory.
SUITABLE = -c 'import ensurepip, os, sys; sys.version_info < (3, 14) and sys.exit(1); print(os.path.realpath(sys.executable))'
PYTHON ?= $(shell for python in python3 python3.14 python3.15; do $$python $(SUITABLE) 2>/dev/null && break; done)
BIN = .venv/bin
PYTEST = $(BIN)/pytest --numprocesses 3 --dist loadfile
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: pool test test-full test-waits test-busy simulate lint lab docs bench

pool: .venv/has-product
	PYTHONWARNINGS='ignore:DSA is deprecated' $(BIN)/ansible-playbook site.yml

test: .venv/has-test
	$(PYTEST) -m 'not slow'

test-full: .venv/has-dev
	$(MAKE) --jobs 2 test-waits test-busy

test-waits: .venv/has-test
	$(BIN)/pytest -m waits

test-busy: .venv/has-dev
	$(PYTEST) -m 'not waits'
	SIMULATION_SEEDS=1:1000 $(BIN)/pytest --numprocesses 2 -m 'not slow' tests/simulation
	molecule/all.sh

simulate: .venv/has-test
	SIMULATION_SEEDS=1:10000 $(BIN)/pytest --numprocesses auto --quiet tests/simulation

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy lab benchmarks plugins/action plugins/filter plugins/inventory
	$(BIN)/mypy plugins/modules plugins/module_utils
	$(BIN)/mypy roles/*/library roles/*/module_utils
	$(BIN)/lint-imports
	$(BIN)/ansible-lint --offline

lab: .venv/has-product
	lab/lab.py setup
	lab/lab.py pool

docs: .venv/has-product
	$(BIN)/python -m pool_daemons.config.reference > docs/reference/knobs.md
	$(BIN)/python -m pool_daemons.submit.reference > docs/reference/submit-commands.md
	$(BIN)/python -m pool_daemons.jobs.reference > docs/reference/job-attributes.md
	$(BIN)/python -m pool_daemons.lint.reference > docs/reference/lint-rules.md

bench: .venv/has-test
	$(BIN)/python benchmarks/compare.py

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "This needs Python 3.14 or later with venv, on PATH or as PYTHON=FILE." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.$(if $(filter product,$*),,[$*])'
	$(BIN)/python -m compileall -q pool_daemons
	touch $@
