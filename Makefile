PYTHON ?= python3
BIN := .venv/bin
# Modules are compiled when first imported, which is far sooner than compiling all that is installed.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
QUESTION := There is a circle centered at (0.0, 0.5) with radius 3.0. There is a polygon with \
coordinates [(-3.8, -2.0), (3.9, -1.4), (0.4, 4.6)]. There is a line segment from (-4.0, 2.8) \
to (3.7, -3.0). How many intersection points are there?
GRID := '\#   \#  \#\#\#' '\#   \#   \#' '\#\#\#\#\#   \#' '\#   \#   \#' '\#   \#  \#\#\#' 'Which word is this?'

.PHONY: demo test lint docs benchmarks

demo: .venv/.readers
	$(BIN)/chainofimages ask "$(QUESTION)" --html demo.html
	printf '%s\n' $(GRID) | $(BIN)/chainofimages ask --draw-data --html demo-grid.html
	@echo "The pictures are in demo.html and demo-grid.html. Add --vlm to have a model read the grid."

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy --strict src

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

benchmarks: .venv/.dev
	$(BIN)/python -m pytest benchmarks/

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each set of extras that is installed.
.venv/.readers .venv/.dev: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[$*]"
	@touch $@
