import os
from pathlib import Path

import pytest
from hypothesis import settings

# `make test-torch` runs these.
collect_ignore = ["with_torch"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """No test reads or fills the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPEAKERBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SPEAKERBENCH_DATA", str(tmp_path_factory.mktemp("data")))
        # The tests already fill the cores, so a second worker would only start up twice.
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="module", autouse=True)
def _blank_figures(request):
    """Drawing is half the time of a small run. Reports, studies and all subprocesses still draw."""

    def start(_renderer, charts):
        return ((name, (b'<svg width="1pt"/>', b"%PDF")) for name in charts)

    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name not in ("report", "studies"):
            patch.setattr("speakerbench.report.charts.rendering.Renderer.start", start)
            patch.setattr("speakerbench.report.charts.rendering.warm_up", tuple)
        yield


@pytest.fixture(scope="session")
def corpora() -> Path:
    """The folder of real speech."""
    folder = os.environ.get("SPEAKERBENCH_CORPORA")
    if not folder:
        pytest.skip("set SPEAKERBENCH_CORPORA to a folder of corpora to test on real speech")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything is meant to be installed, a skip would hide a test that never runs."""
    report = yield
    if report.skipped and os.environ.get("SPEAKERBENCH_NO_SKIPS"):
        report.outcome = "failed"
    return report
