import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of other people's test data, which is no part of the project."""
    if not os.environ.get("PITWI_TEST_DATA"):
        pytest.skip("PITWI_TEST_DATA is not set")
    return Path(os.environ["PITWI_TEST_DATA"])
