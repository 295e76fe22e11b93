import os

import pytest


@pytest.fixture
def model():
    """The settings of the real model that `make test-model` serves."""
    if "PITWI_TEST_MODEL_URL" not in os.environ:
        pytest.fail("no model is being served: run `make test-model`")
    return {
        "name": os.environ["PITWI_TEST_MODEL"],
        "base_url": os.environ["PITWI_TEST_MODEL_URL"],
        "cache": False,
        "concurrency": 1,
        "max_completion_tokens": 32,
        "timeout": 600,
    }
