# gensim has no wheel for Python 3.14, and its source does not compile there.
SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))'
NEEDED := Python 3.11, 3.12 or 3.13 is needed
PYTHON ?= $(shell for name in python3.11 python3.12 python3.13 python3; do \
	$$name $(SUPPORTED) 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: quick check test lint install

quick: $(INSTALLED)
	$(BIN)/snakemake --cores 8 all --config scale=smoke
	@echo "Open results/smoke/index.html"

check: lint
	$(BIN)/pytest -m "not slow and not network" --numprocesses auto --maxprocesses 4 --dist loadfile

# The tests include a whole run of the workflow at smoke scale, in a temporary folder.
test: lint
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/pip
	@$(BIN)/python $(SUPPORTED) || { echo "$(NEEDED); delete .venv, which has another." >&2; exit 1; }
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

$(BIN)/pip:
	@$(or $(PYTHON),false) $(SUPPORTED) || \
		{ echo "$(NEEDED); install one, or name it with make PYTHON=/path/to/python." >&2; exit 1; }
	$(PYTHON) -m venv .venv
