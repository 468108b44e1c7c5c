PYTHON ?= python3
BIN := .venv/bin
# Modules are compiled when first imported, which is far sooner than compiling all that is installed.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
QUESTION := There is a circle centered at (0.0, 0.5) with radius 3.0. There is a polygon with \
coordinates [(-3.8, -2.0), (3.9, -1.4), (0.4, 4.6)]. There is a line segment from (-4.0, 2.8) \
to (3.7, -3.0). How many intersection points are there?
GRID := '\#   \#  \#\#\#' '\#   \#   \#' '\#\#\#\#\#   \#' '\#   \#   \#' '\#   \#  \#\#\#' 'Which word is this?'

.PHONY: demo example test lint docs benchmarks

demo: .venv/.demo
	$(BIN)/chainofimages ask "$(QUESTION)" --html demo.html
	printf '%s\n' $(GRID) | $(BIN)/chainofimages ask --draw-data --html demo-grid.html
	$(BIN)/python scripts/demo_pdf.py demo.pdf
	$(BIN)/chainofimages ask "Are pets allowed?" --image demo.pdf --search --html demo-search.html
	@echo "The pictures are in demo.html, demo-grid.html and demo-search.html."

example: .venv/.torch
	$(BIN)/chainofimages ask "$(QUESTION)" --model symllm-geometry --html demo-example.html
	@echo "A tuned SmolLM2 drew each shape and looked at it. Its pictures are in demo-example.html."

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
.venv/.demo: EXTRAS := readers,documents
.venv/.torch: EXTRAS := torch
.venv/.dev: EXTRAS := dev
.venv/.demo .venv/.torch .venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[$(EXTRAS)]"
	@touch $@
