PYTHON ?= python3
BIN := .venv/bin
HOUSES := src/fitline/examples/houses.csv

.PHONY: demo test bench

demo: .venv/installed
	$(BIN)/fitline fit $(HOUSES) "price ~ size + built + garage + building" --save .venv/demo.json
	$(BIN)/fitline predict .venv/demo.json size=1202 built=1995 garage=2 building=house

test: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

bench: .venv/installed-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks --write $(SUITES)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
