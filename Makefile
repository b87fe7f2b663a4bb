# Each target first sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint docs validate soundness bench installs

demo: .venv/run
	$(BIN)/hme-cvx demo

test: .venv/dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/dev
	$(BIN)/sphinx-build -q -W --keep-going docs build/html

validate: .venv/dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m validation.validate

soundness: .venv/dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m validation.soundness
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m validation.prove_suite

# The two unset variables would pin OpenBLAS to a slower kernel than the processor's own.
bench: .venv/dev
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
		$(BIN)/python -m validation.bench $(PARTS)

installs: .venv/dev
	$(BIN)/python -m pip install -q uv
	$(BIN)/python -m validation.installs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/run
