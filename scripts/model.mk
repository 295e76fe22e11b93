# Real models, in an environment of its own so that torch stays out of ours.
MODEL_VENV ?= .venv-model

.PHONY: test-model

$(MODEL_VENV)/installed: scripts/model-requirements.txt pyproject.toml
	$(PYTHON) -m venv $(MODEL_VENV)
	$(MODEL_VENV)/bin/pip install --quiet --constraint constraints.txt -r $< --editable '.[local]' pytest hypothesis
	touch $@

test-model: $(VENV)/.installed-dev $(MODEL_VENV)/installed
	$(MODEL_VENV)/bin/python scripts/serve_model.py $(BIN)/pytest -m model -s tests/model
	$(MODEL_VENV)/bin/pytest -m model tests/local
