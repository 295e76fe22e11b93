# A real vision-language model, in an environment of its own so that torch stays out of ours.
MODEL_VENV ?= .venv-model

.PHONY: test-model

$(MODEL_VENV)/installed: scripts/model-requirements.txt
	$(PYTHON) -m venv $(MODEL_VENV)
	$(MODEL_VENV)/bin/pip install --quiet -r $<
	touch $@

test-model: $(VENV)/.installed-dev $(MODEL_VENV)/installed
	$(MODEL_VENV)/bin/python scripts/serve_model.py $(BIN)/pytest -m model -s tests/model
