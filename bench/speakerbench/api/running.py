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
    """Score every combination of methods in an experiment, as `speakerbench run` does.

    Args:
        experiment: An experiment file, a study's name, or a mapping of an experiment's keys.
        out: The run's folder. Without it, a temporary one is used and removed when Python ends.
        overwrite: Replace another experiment, or other files, in `out`.
        jobs: The number of worker processes. By default there is one for each core.
        device: Where networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        cache: The cache's folder, True for the usual one, or False for none.
        plugins: Python files to load methods from.
        timeout: The seconds allowed for one call to a plugin.
        scheduler: A Dask scheduler's address, or a Dask client.
        skip_bad_files: Go on without the audio that cannot be read.
        progress: Show the progress in the terminal.
        **keys: Keys of an experiment file, such as `dataset`, `features`, `classifiers` and
            `conditions`. They override `experiment`. A method is a spec, an object or a class, and
            a tuple of those is a chain.

    Returns:
        The finished run. A plugin that fails raises nothing. See the `status` column of `table`.

    Raises:
        InputError: The input is bad.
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
    """Make a run from another toolkit's embeddings or scores, as `speakerbench score` does.

    Args:
        trials: The path of a trial list or of an export. Or a DataFrame with the columns `enrol`,
            `test` and `label`, or rows such as `(1, "a", "b")`.
        embeddings: Maps each system's name to a path, to `(ids, matrix)`, to a mapping from id to
            vector, or to a DataFrame with the ids as its index or in a column `id`.
        scores: Maps each system's name to a path, to a DataFrame with the columns `enrol`, `test`
            and `score`, to a mapping from `(enrol, test)`, or to an array in the trials' order.
        out: The run's folder. Without it, a temporary one is used and removed when Python ends.
        overwrite: Replace another run, or other files, in `out`.
        **flags: The command's other flags, such as `classifiers`, `metrics` and `by`. `utterances`
            and `dev_trials` may be DataFrames with the file's columns, `enrolment` a mapping from
            model to ids, and `failed` a list of ids.

    Returns:
        The finished run. A back end that fails raises nothing. See the `status` column of `table`.

    Raises:
        InputError: The input is bad.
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
