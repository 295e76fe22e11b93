PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
FOLDERS := conf envs experiments patterns planners

.PHONY: lint types

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# Static checkers do not follow pyproject.toml's folder mapping, so they get a tree of links.
types:
	mkdir -p .typecheck/pitwi && find .typecheck/pitwi -maxdepth 1 -type l -delete
	ln -s $(abspath $(filter-out %/__pycache__,$(wildcard pitwi/*)) $(FOLDERS)) .typecheck/pitwi
	cd .typecheck && $(BIN)/mypy --config-file ../pyproject.toml -p pitwi
