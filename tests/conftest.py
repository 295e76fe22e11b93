import os
from pathlib import Path
from tempfile import TemporaryDirectory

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


def pytest_configure(config):
    """Keep the tests out of the user's cache. Workers and subprocesses inherit the folder."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if not hasattr(config, "workerinput"):
        folder = TemporaryDirectory(prefix="pitwi-tests-")
        os.environ["PITWI_CACHE_DIR"] = folder.name
        config.add_cleanup(folder.cleanup)
