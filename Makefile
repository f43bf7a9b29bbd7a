PYTHON ?= python3
VENV ?= .venv
CLIENT ?= .client
CLIENT_VERSION ?= latest
BIN := $(VENV)/bin
export PYTHONDONTWRITEBYTECODE := 1

.PHONY: test build lint e2e bench

test: $(VENV)/test-tools
	$(BIN)/coverage run -m pytest
	$(BIN)/coverage report

# Writes the scripts at the top from the modules in src/.
build:
	$(PYTHON) tools/build.py

lint: $(VENV)/lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs npm, and Linux with `unshare` and `ip`: the clients run where only loopback exists.
e2e: $(CLIENT)/node_modules/.bin/codex
	$(PYTHON) tests/e2e/plugin.py $(CLIENT)/node_modules/.bin
	RIG_CLIENT=$(CLIENT)/node_modules/.bin/claude $(PYTHON) tests/e2e/run.py

# make bench ARGS="--peer NAME=COMMAND --stats-peer SCRIPT"
bench:
	$(PYTHON) tests/bench.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/test-tools: | $(BIN)/pip
	$(BIN)/pip install -qU pytest coverage uv 'setuptools>=70.1'
	touch $@

$(VENV)/lint-tools: | $(BIN)/pip
	$(BIN)/pip install -qU ruff mypy
	touch $@

$(CLIENT)/node_modules/.bin/codex:
	npm install --prefix $(CLIENT) @anthropic-ai/claude-code@$(CLIENT_VERSION) @openai/codex @github/copilot
