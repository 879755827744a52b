PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test bench results

setup: .venv/.ready

# The tested release of torch goes in first; the package itself accepts later ones.
.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/python run.py experiment=demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

results: setup
	$(BIN)/python -m results.publish
	$(BIN)/erc-bench report results/main --out results/report > /dev/null
