import pytest

from page import start_browser
from program import Tamis


@pytest.fixture
def tamis(tmp_path):
    """Runs the program in an empty folder of the test's own."""
    return Tamis(tmp_path)


@pytest.fixture(scope="module")
def browser():
    with start_browser() as driver:
        yield driver
