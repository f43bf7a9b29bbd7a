PYTHON ?= python3
VENV ?= .venv
CLIENT ?= .client
CLIENT_VERSION ?= latest
BIN := $(VENV)/bin
LAUNCHER := src/advisor_gate/hook/launcher.sh
REQUIRE := import sys; sys.version_info >= (3, 15) or \
	sys.exit('advisor-gate needs Python 3.15 or later. ' + sys.argv[1])
export PYTHONDONTWRITEBYTECODE := 1

.PHONY: test build lint e2e bench python

test: $(VENV)/test-tools
	@$(BIN)/python -c "$(REQUIRE)" "Remove $(VENV), which an older one made."
	$(BIN)/coverage run -m pytest
	$(BIN)/coverage report

# Writes the scripts and the config's schema from the modules in src/.
build: python
	$(PYTHON) tools/build.py
	$(PYTHON) tools/schema.py

lint: $(VENV)/lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	if command -v shellcheck; then shellcheck -s sh $(LAUNCHER); else sh -n $(LAUNCHER); fi

# Needs Node.js 26, an older /usr/bin/python3, and Linux with `unshare` and `ip`:
# the clients run where only loopback exists.
e2e: python $(CLIENT)/node_modules/.bin/codex
	$(PYTHON) tests/e2e/plugin.py $(CLIENT)/node_modules/.bin
	RIG_CLIENT=$(CLIENT)/node_modules/.bin/claude $(PYTHON) tests/e2e/run.py
	RIG_CLIENT=$(CLIENT)/node_modules/.bin/claude $(PYTHON) tests/e2e/second_reader.py

# make bench ARGS="--peer NAME=COMMAND --stats-peer SCRIPT"
bench: python
	$(PYTHON) tests/bench.py $(ARGS)

python:
	@$(PYTHON) -c "$(REQUIRE)" "Name one, as in: make test PYTHON=python3.15"

$(BIN)/pip: | python
	$(PYTHON) -m venv $(VENV)

$(VENV)/test-tools: | $(BIN)/pip
	$(BIN)/pip install -qU pytest coverage uv 'setuptools>=70.1'
	touch $@

$(VENV)/lint-tools: | $(BIN)/pip
	$(BIN)/pip install -qU ruff mypy
	touch $@

$(CLIENT)/node_modules/.bin/codex:
	npm install --prefix $(CLIENT) @anthropic-ai/claude-code@$(CLIENT_VERSION) @openai/codex @github/copilot
