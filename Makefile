# Each target installs what it needs into .venv and .tools, and uses sudo only after asking.

PYTHON ?= python3
BIN := .venv/bin
# The quick tests make thousands of small repositories, so they work in memory where 2 GB of it can hold programs.
ROOM := $(shell findmnt -nb -O nonoexec -o AVAIL /dev/shm 2>/dev/null | tail -1)
IN_MEMORY := $(shell [ "0$(strip $(ROOM))" -gt 2000000000 ] && echo TMPDIR=/dev/shm)
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test test-real lint bench simulate pins sandbox

demo: .venv/has-board  ## APPROVE=1 answers the review; BOARD=1 opens the board; MODEL=adapter:name uses a real model
	@scripts/need.sh --optional bubblewrap
	@$(BIN)/autodev demo $(if $(filter 1,$(BOARD)),--board) $(if $(MODEL),--model '$(MODEL)')

test: .venv/has-board .venv/has-test sandbox
	@$(BIN)/python -m compileall -q bot
	$(IN_MEMORY) $(BIN)/pytest -q -n auto --dist worksteal -o tmp_path_retention_policy=failed

test-real: .venv/has-board .venv/has-test .venv/has-real sandbox  ## needs npm and micromamba
	@scripts/need.sh chromium
	$(BIN)/pytest -q -n auto --dist worksteal -m real --durations 10

lint: .venv/has-board .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-board .venv/has-test .venv/has-real sandbox
	@scripts/need.sh chromium
	$(BIN)/python -m benchmarks $(ONLY)

simulate: .venv/has-test sandbox
	$(BIN)/python -m tests.simulation --schedules $(or $(SCHEDULES),2000) --jobs $(or $(JOBS),2)

pins: .venv/has-lint
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --group install --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

sandbox:
	@scripts/need.sh bubblewrap

$(BIN)/pip:
	@scripts/need.sh python $(PYTHON)
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$*]'
	@touch $@
