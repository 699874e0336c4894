import pytest

from tests.studies.three_people import write_three_people


@pytest.fixture
def study(tmp_path):
    return write_three_people(tmp_path)
