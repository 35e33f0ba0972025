"""A corpus of synthesised voices, for trying the tool and for tests. It needs no download."""

import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.synthesiser import voices

_CAVEAT = (
    "These voices are synthetic. The results show that the methods run, and are no evidence about "
    "real speech."
)
_MOST_WORDS = 2_000_000
# How far a voice moves, as a share of the spread between speakers.
_SESSION_SPREAD = 0.36
_TAKE_SPREAD = 0.2
_WAV_HEADER_BYTES = 44


@dataclass(frozen=True)
class _Session:
    """A speaker's voice on one day, and the microphone and room of that day."""

    voice: voices.Voice
    treble: float
    hiss_db: float
    peak: float

    @classmethod
    def drawn(cls, voice: voices.Voice, rng: np.random.Generator) -> "_Session":
        return cls(
            voice.varied(_SESSION_SPREAD, rng),
            treble=rng.uniform(-0.3, 0.3),
            hiss_db=rng.uniform(-42, -34),
            peak=rng.uniform(0.2, 0.8),
        )


@dataclass(frozen=True)
class _Take:
    utterance: sb.Utterance
    session: _Session
    script: voices.Script
    seed: tuple[int, ...]

    def is_written(self) -> bool:
        path = self.utterance.path
        return path.is_file() and path.stat().st_size == _WAV_HEADER_BYTES + 2 * self.script.samples

    def write(self) -> None:
        path = self.utterance.path
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with wave.open(str(partial), "wb") as file:
            file.setparams((1, 2, self.script.sample_rate, 0, "NONE", ""))
            file.writeframes(self._recorded().astype(np.int16).tobytes())
        partial.replace(path)

    def _recorded(self) -> sb.Float32:
        rng, session = np.random.default_rng(self.seed), self.session
        samples = voices.speak(self.script, session.voice.varied(_TAKE_SPREAD, rng), rng)
        samples[1:] -= session.treble * samples[:-1]
        samples += 10 ** (session.hiss_db / 20) * rng.standard_normal(len(samples), np.float32)
        recorded: sb.Float32 = np.rint(samples * (32767 * session.peak / np.abs(samples).max()))
        return recorded


@dataclass(frozen=True)
class Synthetic(Bounded):
    """Seeded source-filter voices: offline, and no evidence about real speech.

    Each of `speakers` says `utterances` phrases in all, shared out among `sessions`. Every session
    repeats the same phrases, of `words` words each. The corpus has exact speech labels.
    """

    name: ClassVar[str] = "synthetic"
    speakers: Annotated[int, Within(1, 10_000)] = 20
    sessions: Annotated[int, Within(1, 10_000)] = 3
    utterances: Annotated[int, Within(1, 10_000)] = 18
    seed: Annotated[int, Within(0, 2**32 - 1)] = 0
    words: Annotated[int, Within(1, 200)] = 3
    sample_rate: Annotated[int, Within(8000, 48_000)] = 8000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.speakers * self.utterances * self.words > _MOST_WORDS:
            raise ValueError(f"speakers × utterances × words must be at most {_MOST_WORDS:,}")

    def load(self) -> sb.Corpus:
        folder = sb.data_folder().absolute() / "synthetic" / self._fingerprint()
        takes = [take for speaker in range(self.speakers) for take in self._takes(speaker, folder)]
        try:
            _write_missing(takes, folder)
        except OSError as error:
            raise sb.InputError(
                f"cannot write the synthetic corpus to {folder}: {error.strerror}. "
                "Set SPEAKERBENCH_DATA to a writable folder with room."
            ) from error
        return sb.Corpus([take.utterance for take in takes], caveats=(_CAVEAT,))

    def _fingerprint(self) -> str:
        import xxhash

        synthesiser = Path(voices.__file__)
        sources = (Path(__file__), synthesiser, synthesiser.with_name("vocal_tract.py"))
        # numpy does not promise the same random draws from one version to the next.
        settings = f"{self!r} {np.__version__}".encode()
        return xxhash.xxh3_64_hexdigest(settings + b"".join(map(Path.read_bytes, sources)))

    def _takes(self, speaker: int, folder: Path) -> Iterator[_Take]:
        rng = np.random.default_rng((self.seed, speaker))
        voice, name = voices.Voice.drawn(rng), f"voice{speaker + 1:03}"
        for day in range(min(self.sessions, self.utterances)):
            session = _Session.drawn(voice, rng)
            for phrase in range(len(range(day, self.utterances, self.sessions))):
                said = range(phrase * self.words, (phrase + 1) * self.words)
                words = [voices.WORDS[word % len(voices.WORDS)] for word in said]
                script = voices.Script.timed(words, session.voice, self.sample_rate, rng)
                file = f"{name}/session{day + 1}/{phrase + 1:03}.wav"
                utterance = sb.Utterance(
                    folder / file,
                    speaker=name,
                    session=f"session{day + 1}",
                    text=" ".join(words),
                    id=file,
                    speech=script.speech,
                )
                yield _Take(utterance, session, script, (self.seed, speaker, day + 1, phrase + 1))


def _write_missing(takes: list[_Take], folder: Path) -> None:
    missing = [take for take in takes if not take.is_written()]
    if not missing:
        return
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        for take in missing:
            if not take.is_written():
                take.write()


@sb.hookimpl
def speakerbench_datasets() -> list[type[sb.Dataset]]:
    return [Synthetic]
