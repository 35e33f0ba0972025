import pytest

from speakerbench.report.publish import publish
from tests.bench.report.hostile import hostile_run


@pytest.fixture(scope="session")
def hostile_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    publish(hostile_run(), folder)
    return folder
