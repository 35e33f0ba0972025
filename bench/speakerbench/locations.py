"""Where speakerbench keeps and looks for files."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The default folder for cached results: `SPEAKERBENCH_CACHE`, else the user's cache."""
    chosen = os.environ.get("SPEAKERBENCH_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("speakerbench") / "results"


def data_folder() -> Path:
    """Return the folder for downloads: `SPEAKERBENCH_DATA`, or else one in the user's cache."""
    chosen = os.environ.get("SPEAKERBENCH_DATA")
    return Path(chosen) if chosen else platformdirs.user_cache_path("speakerbench") / "data"


def locate(path: Path, base: Path) -> Path:
    """Resolve a path that a user typed: from `base`, else from `SPEAKERBENCH_CORPORA`."""
    beside = (base / path.expanduser()).absolute()
    corpora = os.environ.get("SPEAKERBENCH_CORPORA")
    if corpora and not os.path.lexists(beside) and os.path.lexists(Path(corpora, path)):
        return Path(corpora, path).absolute()
    return beside
