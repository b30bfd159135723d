# The system's Python comes first, because every account can read it and a system pool's daemons must.
SUITABLE = -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for python in /usr/bin/python3 python3 python3.13 python3.12 python3.11; do \
	$$python $(SUITABLE) 2>/dev/null && echo $$python && break; done)
BIN = .venv/bin
PYTEST = $(BIN)/pytest --numprocesses 3 --dist loadfile
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: pool test test-full test-waits test-busy simulate lint lab docs bench

pool: .venv/has-product
	$(BIN)/ansible-playbook site.yml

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
	@test -n "$(PYTHON)" || { echo "This needs Python 3.11 or later with venv (on Debian: apt install python3-venv)." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.2'  # the commands that older ones install start a tenth slower

.venv/has-%: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.$(if $(filter product,$*),,[$*])'
	$(BIN)/python -m compileall -q pool_daemons
	touch $@
