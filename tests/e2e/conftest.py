import pytest

from program import Tamis


@pytest.fixture
def tamis(tmp_path):
    """Runs the program in an empty folder of the test's own."""
    return Tamis(tmp_path)
