PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
SWEEP := $(BIN)/pitwi run -m hydra/launcher=joblib

.PHONY: run test test-install lint types bench docs lock

# Runs that are finished already are kept: delete runs/demo to measure afresh.
run: $(VENV)/.installed
	$(SWEEP) domain=frozenlake,cube method=no_inference,paper,verified,frugal out=runs/demo/small
	$(SWEEP) domain=crafter method=no_inference,paper,frugal episodes=20 out=runs/demo/crafter
	$(SWEEP) domain.photos=textures reader=oracle appearance=true method=lookalike,frugal episodes=30 out=runs/demo/photos
	$(BIN)/pitwi report runs/demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto

# Installs from a wheel and from a git URL, outside the checkout.
test-install: $(VENV)/.installed-dev
	$(BIN)/pytest -m install

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/settings_page.py --check

types: $(VENV)/.installed-dev
	$(BIN)/mypy -p pitwi
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed
	$(BIN)/python -m pitwi.experiments.bench $(ONLY)

docs: $(VENV)/.installed
	$(BIN)/python scripts/settings_page.py

# Pins what is installed now.
lock: $(VENV)/.installed-dev
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(VENV)/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[minigrid,pddl]'
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,minigrid,pddl,slurm]'
	touch $@

-include scripts/model.mk
