import dask
import pytest


@pytest.fixture
def in_process():
    """Run Dask's tasks here, for what does not depend on where they run."""
    with dask.config.set({"scheduler": "sync", "dataframe.convert-string": False}):
        yield
