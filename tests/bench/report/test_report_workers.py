from concurrent.futures import Future
from threading import Event
from types import SimpleNamespace

import pytest

from speakerbench.commands.report_workers import shared_renderer
from speakerbench.engine.workers import Crash
from speakerbench.report.charts.rendering import FigureJob
from speakerbench.results.record import Fault

CRASH = Crash("", Fault(method="", message="crashed its worker"), False)


@pytest.mark.parametrize(("answer", "first"), [((b"there", b""), b"there"), (CRASH, b"a")])
def test_figures_keep_their_names_whoever_draws_them(answer, first, monkeypatch):
    """The worker takes the first figure, and holds it until this process has drawn the second."""
    is_taken, held = Event(), Future()

    def submit(job):
        if isinstance(job, FigureJob):
            is_taken.set()
            return held
        return SimpleNamespace(result=tuple)

    def draw_here(job):
        if job.name == "b":
            held.set_result(answer)
        return job.name.encode(), b""

    monkeypatch.setattr(FigureJob, "__call__", draw_here)
    session = SimpleNamespace(
        dispatcher=SimpleNamespace(workers=SimpleNamespace(count=2, submit=submit)),
        workspace=SimpleNamespace(cache=None),
        options=SimpleNamespace(scheduler=None),
    )
    with shared_renderer(session, are_workers_started=True) as renderer:
        figures = renderer.run_jobs([FigureJob(name, None, {}) for name in "abc"])
        assert is_taken.wait(30)
        assert [svg for svg, _ in figures] == [first, b"b", b"c"]
