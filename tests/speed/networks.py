"""CAM++ as a whole process: in ONNX on two cores, and in torch on a GPU."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile

import speakerbench as sb
from speakerbench.contracts.devices import cuda
from speakerbench.registry import calls
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import choices
from tests import campplus
from tests.speed.cases import Case
from tests.speed.kernels import case_rows
from tests.speed.network_peers import onnx_network
from tests.speed.speech import RATE, speech
from tests.speed.table import Comparison
from tests.speed.timing import command_seconds, once, python

_PEERS = Path(__file__).with_name("network_peers.py")
_SNRS = 20, 10, 0
_SPEAKERS, _UTTERANCES, _RATE = 40, 1000, 16000
MANY_CONDITIONS = "clean", f"awgn(snr={[*range(0, 24, 2)]})", f"pink(snr={[*range(0, 22, 2)]})"
_GPU_ROUNDS = 3


def cpu_rows(scratch: Path) -> Iterator[tuple[str, ...]]:
    if "SPEAKERBENCH_CORPORA" not in os.environ:
        raise sb.InputError("set SPEAKERBENCH_CORPORA, for models/campplus.onnx and its trials")
    corpora = Path(os.environ["SPEAKERBENCH_CORPORA"]).resolve()
    model, corpus = corpora / "models" / "campplus.onnx", corpora / "speechocean762-16k"
    trials = corpus / "trials-test.txt"
    conditions = "--condition", "clean", "--condition", f"awgn(snr={[*_SNRS]})"
    size = "speechocean762, 4 conditions"

    def seconds(precision: str, *more: str) -> float:
        spec = f"onnx({str(model)!r},precision={precision!r})"
        flags = "--features", spec, *conditions, "--jobs", 2, "--device", "cpu", *more
        return _run_seconds(trials, scratch / precision, *flags)

    for length in (3, 30):
        yield from case_rows(_from_python(model, length))
    peer = once(lambda: python(_PEERS, "onnx", model, trials, *_SNRS))
    cold = seconds("float32")
    yield Comparison("`onnx`", size, cold, "the script", peer, 1.3).cells()
    again = seconds("float32", "--classifier", "cosine", "--classifier", "cosine(lda=true)")
    yield Comparison("a classifier added", size, again, "our cold run", cold, 10).cells()
    if find_spec("openvino"):
        yield Comparison(
            "in bfloat16", size, seconds("bfloat16"), "the script", peer, 1.3, 2
        ).cells()
    else:
        yield ("in bfloat16, not timed: it needs the `openvino` extra",)


def _from_python(model: Path, seconds: float) -> Case:
    """One utterance, on one thread."""
    (choice,) = choices(f"onnx({str(model)!r})", "features", Registry.load(), Path.cwd())
    samples = sb.Audio(speech(seconds), RATE).resampled(_RATE).samples
    everything, theirs = sb.Segments([(0, seconds)]), onnx_network(str(model))

    def ours() -> sb.Features:
        return calls.extract(choice.parts[0], sb.Audio(samples, _RATE), everything)

    peers = {"the script's call": lambda: theirs(samples)}
    return Case("`onnx` from Python", f"{seconds} s", ours, peers)


def gpu_rows(scratch: Path) -> Iterator[tuple[str, ...]]:
    if not (cuda().count and find_spec("torch") and find_spec("torchaudio")):
        yield ("not timed: it needs a GPU, and the `speechbrain` extra",)
        return
    trials, enrolled, tested = write_corpus(scratch / "gpu")
    size = f"{(enrolled + tested) / 3600:.1f} h, on {cuda().name(0)}"

    def seconds(conditions: tuple[str, ...], *more: str) -> float:
        flags = ["--features", campplus.torch_spec(*more), "--device", "cuda:0"]
        flags += [word for each in conditions for word in ("--condition", each)]
        folders = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(_GPU_ROUNDS))
        return statistics.median(_run_seconds(trials, folder, *flags) for folder in folders)

    heard = enrolled + 24 * tested
    for work, more in (("24 conditions", ()), ("in float16", ('precision="float16"',))):
        ours = seconds(MANY_CONDITIONS, *more)
        yield Comparison(work, size, ours, "real time", heard, 5000, 10000).cells()
    peer = once(lambda: python(_PEERS, "torch", campplus.CHECKPOINT, trials))
    yield Comparison(
        "1 condition", size, seconds(("clean",)), "the usual loop", peer, 4, 10
    ).cells()


def write_corpus(folder: Path) -> tuple[Path, float, float]:
    """Returns a trial list, and the seconds of its two sides.

    Utterances last 4 to 30 s, 8 on average. They are noise: a network takes as long over speech.
    """
    rng, names, seconds = np.random.default_rng(0), [], []
    for number in range(_UTTERANCES):
        count = int(_RATE * min(4 + rng.exponential(4), 30))
        syllables = np.interp(np.arange(count) / 2000, np.arange(241), rng.random(241) ** 2)
        names.append(f"{number % _SPEAKERS}/{number}.wav")
        seconds.append(count / _RATE)
        (folder / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / names[-1], 0.2 * syllables * rng.standard_normal(count), _RATE)
    with (folder / "trials.txt").open("w") as trials:
        for number, tested in enumerate(names[_SPEAKERS:]):
            for speaker, enrolled in enumerate(names[:_SPEAKERS]):
                print(int(number % _SPEAKERS == speaker), enrolled, tested, file=trials)
    return folder / "trials.txt", sum(seconds[:_SPEAKERS]), sum(seconds[_SPEAKERS:])


def _run_seconds(trials: Path, folder: Path, *flags: str | int) -> float:
    corpus = "--dataset", trials.parent, "--protocol", f"trials={trials}"
    places = "--cache", folder / "cache", "--out", folder / "run", "--overwrite"
    return command_seconds("run", *corpus, *flags, *places)
