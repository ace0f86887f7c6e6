import pytest

pytest.register_assert_rewrite("support")

from support.recording import open_folder  # noqa: E402


@pytest.fixture
def folder():
    with open_folder() as path:
        yield path
