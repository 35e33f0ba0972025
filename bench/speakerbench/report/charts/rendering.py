"""Drawing as independent jobs, which other processes may do and a cache may spare."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from speakerbench.cache import codec
from speakerbench.cache.keys import Key, file_key, key_of
from speakerbench.cache.store import Store
from speakerbench.report.charts.kinds import Chart

Rendered: TypeAlias = tuple[bytes, bytes]
"""A figure as SVG and as PDF."""


@dataclass(frozen=True, eq=False)
class FigureJob:
    """Picklable. It carries the user's matplotlib settings, so any process draws the same bytes."""

    name: str
    chart: Chart
    settings: Mapping[str, Any]

    def __call__(self) -> Rendered:
        _import_matplotlib()
        from speakerbench.report.charts.figure import render

        return render(self.name, self.chart, self.settings)


def _in_this_process(jobs: Sequence[FigureJob]) -> Iterable[Rendered]:
    return (job() for job in jobs)


@dataclass(frozen=True)
class Renderer:
    """Where figures are drawn, and where they are kept for a later report."""

    run_jobs: Callable[[Sequence[FigureJob]], Iterable[Rendered]] = _in_this_process
    """Starts the jobs, and returns a lazy iterable of their results in order."""
    store: Store | None = None

    def start(self, charts: Mapping[str, Chart]) -> Iterator[tuple[str, Rendered]]:
        """Start on `charts`, which are by name. Reading the iterator waits for each figure."""
        _import_matplotlib()
        from speakerbench.report.charts.style import user_settings

        settings = user_settings()
        keys = _keys(charts, settings)
        kept = {name: self.store.read(key) if self.store else None for name, key in keys.items()}
        jobs = [FigureJob(name, charts[name], settings) for name in charts if not kept[name]]
        drawn = iter(self.run_jobs(jobs))

        def finished(name: str) -> Rendered:
            entry = kept[name]
            figure: Rendered = codec.decode(entry) if entry else next(drawn)
            if self.store and not entry:
                self.store.write(keys[name], codec.encode(figure))
            return figure

        return ((name, finished(name)) for name in charts)


def warm_up() -> None:
    """Import matplotlib and load its font, so that this process's first job is quick."""
    _import_matplotlib()
    from matplotlib.backends import backend_pdf, backend_svg  # noqa: F401

    from speakerbench.report.charts import figure, text  # noqa: F401

    text.text_width("0", 8)


def _import_matplotlib() -> None:
    """A script that a notebook starts inherits its backend, whose lack would fail the import."""
    if "matplotlib" not in sys.modules and (backend := os.environ.pop("MPLBACKEND", "")):
        try:
            import matplotlib
        finally:
            os.environ["MPLBACKEND"] = backend
        # Our files need no backend, but the user's own plots do.
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


def _keys(charts: Mapping[str, Chart], settings: Mapping[str, Any]) -> dict[str, Key]:
    import matplotlib

    here = Path(__file__).parent
    code = map(file_key, [*sorted(here.glob("*.py")), here.parent / "escape.py"])
    style = key_of(matplotlib.__version__, repr(settings), *code)
    return {
        name: key_of(style, name, json.dumps(asdict(chart), default=lambda a: np.array(a).tolist()))
        for name, chart in charts.items()
    }
