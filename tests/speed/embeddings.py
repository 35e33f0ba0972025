"""Cosine with AS-norm at VoxCeleb1-E's size, beside WeSpeaker's own two scripts.

SPEAKERBENCH_WESPEAKER names a checkout of https://github.com/wenet-e2e/wespeaker. Its scripts
import kaldiio, which no extra installs, since its licence is for evaluation only.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from speakerbench.cache.store import spelt_size
from tests.kaldi_archives import save_ark
from tests.speed.scale import Usage, watch_python
from tests.speed.table import COMPARISON_HEADINGS, Comparison, duration

HEADINGS = *COMPARISON_HEADINGS, "Our memory", "Theirs"
_MOST_BYTES = 1.5e9
_WIDTH, _TOP = 256, 300
_SHARES = 0.01, 0.1
# Importing the package would load torch, which the scripts do not use. That spares them its time.
_WITHOUT_TORCH = """
import runpy, sys, types
sys.modules["wespeaker"] = package = types.ModuleType("wespeaker")
package.__path__, sys.argv = [sys.argv[1]], sys.argv[2:]
runpy.run_path(f"{package.__path__[0]}/bin/{sys.argv[0]}", run_name="__main__")
"""


@dataclass(frozen=True)
class Size:
    trials: int = 580_000
    utterances: int = 145_000
    speakers: int = 1251
    cohort: int = 5994

    def part(self, share: float) -> "Size":
        """With the whole cohort."""
        counts = self.trials, self.utterances, self.speakers
        return Size(*(round(share * count) for count in counts), self.cohort)


def rows(folder: Path, is_whole: bool, size: Size = Size()) -> Iterator[tuple[str, ...]]:
    """Ours always scores the whole list. The scripts do if it `is_whole`."""
    write_inputs(folder / "1", size)
    ours = sorted((_ours(folder / "1", n) for n in range(3)), key=lambda used: used.seconds)[1]
    work = "`score`: cosine, AS-norm, metrics and report"
    counts = f"{size.trials:,} trials, {size.utterances:,} embeddings, a cohort of {size.cohort:,}"
    verdict = "" if ours.memory_bytes < _MOST_BYTES else f" **over {spelt_size(_MOST_BYTES)}**"
    memory = spelt_size(ours.memory_bytes) + verdict
    package = Path(os.environ.get("SPEAKERBENCH_WESPEAKER", ""), "wespeaker").resolve()
    if not ((package / "bin/score.py").is_file() and find_spec("kaldiio")):
        why = "WeSpeaker's scripts are not timed: they need SPEAKERBENCH_WESPEAKER and kaldiio"
        yield work, counts, duration(ours.seconds), why, *[""] * 5, memory
        return
    if is_whole:
        peer, (seconds, most_bytes) = "WeSpeaker's scripts", _theirs(folder / "1", package)
        _require_one_answer(folder / "1")
    else:
        peer = f"WeSpeaker's scripts, extrapolated from {_SHARES[0]:.0%} and {_SHARES[1]:.0%} of it"
        seconds, most_bytes = _extrapolated(folder, package, size), None
    row = Comparison(work, counts, ours.seconds, peer, seconds, 12, 25)
    yield *row.cells(), memory, spelt_size(most_bytes) if most_bytes else ""


def _extrapolated(folder: Path, package: Path, size: Size) -> float:
    """The scripts do the same for each trial and each utterance, so their time is a straight line.

    Two sizes keep their start, which does not grow, from being multiplied.
    """
    seconds = []
    for share in _SHARES:
        write_inputs(place := folder / str(share), size.part(share))
        seconds.append(_theirs(place, package)[0])
    _ours(place, 0)
    _require_one_answer(place)
    return float(np.polyval(np.polyfit(_SHARES, seconds, 1), 1))


def write_inputs(folder: Path, size: Size) -> None:
    """As in VoxCeleb1-E, each utterance enrols in four trials, and half the trials are targets."""
    rng = np.random.default_rng(0)
    speaker = np.arange(size.utterances) % size.speakers
    ids = [f"id{10001 + s}/video{n // 9000:06}/{n:06}.wav" for n, s in enumerate(speaker.tolist())]
    others = [f"id{number:05}" for number in range(size.cohort)]
    voices = rng.standard_normal((size.speakers, _WIDTH), np.float32)
    for name, keys, means in (("test", ids, voices[speaker]), ("cohort", others, 0)):
        vectors = 0.3 + means + 1.7 * rng.standard_normal((len(keys), _WIDTH), np.float32)
        (place := folder / name).mkdir(parents=True)
        entries = dict(zip(keys, vectors, strict=True))
        save_ark(str(place / "xvector.ark"), entries, scp=str(place / "xvector.scp"))
    enrol = np.arange(size.trials) % size.utterances
    each = size.utterances // size.speakers
    turn = (enrol // size.speakers + rng.integers(1, each - 1, size.trials)) % each
    same = turn * size.speakers + speaker[enrol]
    test = np.where(rng.random(size.trials) < 0.5, same, rng.integers(0, len(ids), size.trials))
    with (folder / "trials").open("w") as file:
        for one, other in dict.fromkeys(zip(enrol.tolist(), test.tolist(), strict=True)):
            if one != other:
                label = "target" if speaker[one] == speaker[other] else "nontarget"
                file.write(f"{ids[one]} {ids[other]} {label}\n")
    listed = [f"{name},{name.partition('/')[0]},test\n" for name in ids]
    listed += [f"{name},{name},background\n" for name in others]
    (folder / "utterances.csv").write_text("id,speaker,role\n" + "".join(listed))


def arguments(folder: Path) -> list[object]:
    return [
        "score", folder / "trials", "--utterances", folder / "utterances.csv",
        "--embeddings", f"net={folder}/test/xvector.scp",
        "--embeddings", f"net={folder}/cohort/xvector.scp",
        "--classifier", f"cosine(center=true)+asnorm(top={_TOP})",
    ]  # fmt: skip


def _ours(folder: Path, number: int) -> Usage:
    return watch_python("-m", "speakerbench", *arguments(folder), "--out", folder / f"run-{number}")


def _theirs(folder: Path, package: Path) -> tuple[float, int]:
    """Their seconds, and their peak memory in bytes."""
    test, cohort = folder / "test/xvector.scp", folder / "cohort/xvector.scp"
    scores = folder / "scores/trials.score", folder / "scores/normalised"
    scripts = (
        ("score.py", folder, test, True, cohort.parent, folder / "trials"),
        ("score_norm.py", "asnorm", _TOP, *scores, cohort, test, cohort.with_name("mean_vec.npy")),
    )
    used = [watch_python("-c", _WITHOUT_TORCH, package, *script) for script in scripts]
    return sum(each.seconds for each in used), max(each.memory_bytes for each in used)


def _require_one_answer(folder: Path) -> None:
    theirs = pd.read_csv(folder / "scores/normalised", sep=" ", header=None)
    alarms, hits, _ = roc_curve(theirs[3] == "target", theirs[2], drop_intermediate=False)
    eer = np.interp(0, alarms - (1 - hits), alarms)
    ours = pd.read_csv(folder / "run-0/results.csv").eer[0]
    if abs(ours - eer) > 2e-4:
        raise RuntimeError(f"our EER is {ours:.5f}, and WeSpeaker's scores give {eer:.5f}")
