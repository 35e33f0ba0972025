"""Keeps a run's report from leaving cores idle: it loads during the run, and workers help draw."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from threading import Event
from typing import TypeVar

from speakerbench.engine.session import Session
from speakerbench.engine.workers import Crash
from speakerbench.report.charts import rendering
from speakerbench.report.charts.rendering import FigureJob, Rendered, Renderer

T = TypeVar("T")

# Each pays to load matplotlib.
_MOST_DRAWING_WORKERS = 4


@contextmanager
def loading_the_report() -> Iterator[None]:
    """Load the report's libraries and template, for a block that only waits for workers."""
    finished = Event()

    def load() -> None:
        import_module("speakerbench.report.publish")
        import_module("speakerbench.report.page").page_template()
        # A run that was over so soon came from the cache, and its figures will too.
        if not finished.is_set():
            rendering.warm_up()

    with ThreadPoolExecutor(1) as thread:
        # Any error is left for the report to meet again, once the scores are saved.
        thread.submit(load)
        try:
            yield
        finally:
            finished.set()


@contextmanager
def shared_renderer(session: Session, are_workers_started: bool) -> Iterator[Renderer]:
    """Idle workers draw from the first figure on, and this process from the last."""
    workers, cache = session.dispatcher.workers, session.workspace.cache
    if not are_workers_started or session.options.scheduler or workers.count == 1:
        yield Renderer(store=cache)
        return
    count = min(workers.count - 1, _MOST_DRAWING_WORKERS)
    threads = ThreadPoolExecutor(count)

    def start(job: Callable[[], T]) -> Future[T | Crash]:
        return threads.submit(lambda: workers.submit(job).result())

    def finish(started: dict[FigureJob, Future[Rendered | Crash]]) -> Iterator[Rendered]:
        own = {job: job() for job in reversed(started) if started[job].cancel()}
        for job, future in started.items():
            drawn = own.get(job) or future.result()
            yield job() if isinstance(drawn, Crash) else drawn

    def draw(jobs: Sequence[FigureJob]) -> Iterator[Rendered]:
        return finish({job: start(job) for job in jobs})

    for _ in range(count):
        start(rendering.warm_up)
    try:
        yield Renderer(draw, cache)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
