PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYODIDE = build/browser
PORT ?= 8000

.PHONY: demo test test-lowest lint bench site serve

demo: $(VENV)/.installed
	$(BIN)/tinygrad-nlp train --model deep-cbow
	$(BIN)/tinygrad-nlp compare

# One BLAS thread for each worker, since more would fight over the cores.
test: $(VENV)/.installed-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 $(if $(SLOW),,--skip-slow)

# pip cannot choose the lowest versions, and uv can.
test-lowest: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --extra test pyproject.toml >$(VENV)/lowest.txt
	$(PYTHON) -m venv $(VENV)/lowest
	$(VENV)/lowest/bin/python -m pip install --quiet --requirement $(VENV)/lowest.txt --editable .
	OPENBLAS_NUM_THREADS=1 $(VENV)/lowest/bin/python -m pytest -n auto --maxprocesses 4 --skip-slow

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docs/site
	$(BIN)/mypy docs/playground
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python examples/benchmarks/run.py

site: $(VENV)/.installed-site $(PYODIDE)/.fetched
	rm -rf site
	$(BIN)/python docs/site/build.py site
	$(BIN)/python docs/playground/build.py site/playground

# The browser waits a second, so that the server is there when it asks.
serve: site
	(sleep 1; $(BIN)/python -m webbrowser -t http://127.0.0.1:$(PORT)/playground/) &
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory site $(PORT)

# What runs the package in a browser or under Node: Pyodide, the editor, and NumPy's wheel for Pyodide.
$(PYODIDE)/.fetched: docs/playground/package.json docs/playground/requirements.txt $(VENV)/.installed
	rm -rf $(PYODIDE)
	mkdir -p $(PYODIDE)
	cp docs/playground/package.json $(PYODIDE)
	npm install --silent --no-package-lock --prefix $(PYODIDE)
	$(BIN)/python -m pip download --quiet --no-deps --only-binary=:all: --dest $(PYODIDE) \
	    --platform pyemscripten_2026_0_wasm32 --python-version 3.14 -r docs/playground/requirements.txt
	touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One stamp for each extra of pyproject.toml.
$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
