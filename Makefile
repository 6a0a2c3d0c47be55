PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: .venv/installed
	mkdir -p outputs
	$(BIN)/slowframe interpolate synthetic:demo outputs/demo.mp4 slow=4 overwrite=true
	$(BIN)/slowframe template synthetic:fan outputs/template.mp4 overwrite=true
	@echo
	@echo "Now your own video:"
	@echo "  $(BIN)/slowframe interpolate clip.mp4 slow.mp4 slow=4"
	@echo "  $(BIN)/slowframe template fan.mp4 cycle.mp4"

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
