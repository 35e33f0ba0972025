"""Making a run: from audio, or from embeddings and scores."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from speakerbench.api.results import Results
from speakerbench.commands.run import benchmark
from speakerbench.contracts.devices import choosing
from speakerbench.engine.session import Options
from speakerbench.experiment import load_experiment
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.results.folder import read_run


def run(
    experiment: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    device: str | None = None,
    cache: str | PathLike[str] | bool = True,
    plugins: Iterable[str | PathLike[str]] = (),
    timeout: float | None = None,
    scheduler: Any = None,
    skip_bad_files: bool = False,
    progress: bool = True,
    **keys: Any,
) -> Results:
    """Score an experiment: a file, a study's name, or a mapping of its keys.

    `keys` are those of an experiment file, and override it. A method is a spec, an object or a
    class, and a tuple of those is a chain. The other arguments are the flags of `speakerbench run`;
    `scheduler` may also be a Dask client. Without `out`, the folder is removed when Python ends.

    Raises `InputError` for bad input. A plugin that fails raises nothing: see `table.status`.
    """
    if isinstance(experiment, Mapping):
        source, keys = None, {**experiment, **keys}
    else:
        source = None if experiment is None else Path(experiment)
    files = tuple(map(Path, [plugins] if isinstance(plugins, str | PathLike) else plugins))
    with choosing(device):
        grid = resolve_grid(load_experiment(source, keys), Registry.load(files))
    store = Path(cache).expanduser() if isinstance(cache, str | PathLike) else bool(cache)
    with _run_folder(out) as folder, choosing(device):
        options = Options(
            folder, overwrite, jobs, store, files, timeout,
            scheduler, skip_bad_files, progress,
        )  # fmt: skip
        analysis = benchmark(grid, options).analysis
    return Results(folder, replace(analysis, run=read_run(folder)))


def score(
    trials: Any,
    *,
    embeddings: Any = None,
    scores: Any = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **flags: Any,
) -> Results:
    """Make a run of other toolkits' embeddings or scores. No audio is needed.

    `trials` is a trial list, an export's folder, or a DataFrame of `enrol`, `test` and `label`.
    `embeddings` and `scores` map each system's name to a path, or to the data. Embeddings may be
    `(ids, matrix)`, a mapping from id to vector, or a DataFrame indexed by id. Scores may be a
    DataFrame of `enrol`, `test` and `score`, or an array in the order of the trials.

    `flags` are the others of `speakerbench score`: `classifiers`, `metrics`, `by`, `utterances`,
    `dev_trials`, `enrolment` and so on. A table may be a DataFrame. Without `out`, the folder is
    removed when Python ends.

    Raises `InputError` for bad input. A back end that fails raises nothing: see `table.status`.
    """
    from speakerbench.commands.score.in_memory import submission_of
    from speakerbench.commands.score.scoring import score_submission

    with tempfile.TemporaryDirectory() as scratch, _run_folder(out) as folder:
        submission = submission_of(trials, embeddings, scores, flags, Path(scratch))
        registry = Registry.load(submission.plugins)
        return Results(folder, score_submission(submission, registry, folder, overwrite).analysis)


@contextmanager
def _run_folder(out: str | PathLike[str] | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out).expanduser().absolute()
        return
    folder = Path(tempfile.mkdtemp(prefix="speakerbench-")).absolute()
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
