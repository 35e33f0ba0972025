from dataclasses import dataclass
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
import soundfile

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.show.columns import Decisions, columns
from speakerbench.commands.show.show import show
from speakerbench.commands.show.thinning import MOST_STEPS, thinned
from speakerbench.engine.session import Options, temporary_session
from speakerbench.engine.steps import InMemory
from speakerbench.experiment import load_experiment
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry

RATE = 8000


def draw(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["show", *map(str, arguments)])
    return ended.value.code


@pytest.fixture
def burst(tmp_path, monkeypatch):
    """Three seconds, of which the middle one is loud."""
    monkeypatch.chdir(tmp_path)
    samples = np.random.default_rng(0).normal(0, 1e-3, 3 * RATE)
    samples[RATE : 2 * RATE] *= 200
    soundfile.write("burst.wav", samples, RATE)
    return Path("burst.wav")


def test_each_method_adds_its_own_panels(corpora):
    audio = sb.read_audio(corpora / "fsdd/recordings/0_george_1.flac")
    grid = resolve_grid(
        load_experiment(None, {"vads": "emd_zffpr", "features": "ar"}), Registry.load()
    )
    with temporary_session(grid, Options(jobs=1, progress=False)) as session:
        [(_, groups)], faults = columns(session, InMemory(audio, "key"))
    assert not faults
    rows, vads = [row for group in groups for row in group], grid.choices("vad")
    _, _, decisions, vector, modes, hilbert, segments = rows
    assert isinstance(decisions, Decisions)
    assert decisions.speech == [("emd_zffpr", vads[0].parts[0].detect(audio))]
    assert vector.values.shape == (1, 12)
    assert modes.marked is not None
    assert hilbert.title.startswith("emd_zffpr: Hilbert")
    assert segments.marked is not None


def test_the_speech_is_drawn_where_it_is(burst):
    assert draw(burst, "--vad", "energy", "--start", 0.5, "--end", 2.5) == 0
    pixels = np.rint(255 * matplotlib.image.imread("burst.png")[..., :3])
    bar = np.flatnonzero((pixels == (0x00, 0x72, 0xB2)).all(axis=2).sum(axis=0) > 10)
    spectrogram = np.flatnonzero((np.ptp(pixels, axis=2) > 30).sum(axis=0) > 120)
    left, right = spectrogram[0], spectrogram[np.diff(spectrogram, append=1e9) > 1][0]
    seconds = 0.5 + 2 * (bar[[0, -1]] - left) / (right - left)
    assert seconds == pytest.approx([1, 2], abs=0.08)


@pytest.mark.parametrize(
    "samples", [np.zeros(RATE), np.linspace(0, 0.1, 80)], ids=["silent", "10ms"]
)
def test_next_to_nothing_is_still_drawn(burst, samples):
    name = "$\\bad{$ 声.wav"
    soundfile.write(name, samples, RATE)
    assert draw(name, "--features", "mfcc+ar", "--condition", "babble", "--out", "x.PDF") == 0
    assert Path("x.PDF").read_bytes().startswith(b"%PDF")


def test_a_long_file_makes_a_small_picture(burst):
    soundfile.write(burst, np.tile(soundfile.read(burst)[0], 200), RATE)
    assert "Showing 60 s" in show(burst, {"vads": "energy"}, Options()).notes[0]
    assert show(burst, {"vads": "energy"}, Options(Path("all.pdf")), end=600).notes == ()
    assert Path("all.pdf").stat().st_size < 10**6


def test_thinning_keeps_a_click_and_a_pause():
    times, click = np.arange(100_000) / 100, np.zeros(100_000)
    click[70_001] = -1
    curve = thinned(sb.Curves("", times, click))
    assert curve.values.shape == (1, 2 * MOST_STEPS)
    assert curve.times[curve.values.argmin()] == pytest.approx(700, abs=1)
    kept = times[(times < 200) | (times > 600)]
    heat = thinned(sb.Heatmap("", kept, [0], kept[:, None]))
    assert np.isnan(heat.values[(heat.times > 201) & (heat.times < 599)]).all()
    assert heat.values[heat.times > 601, 0] == pytest.approx(heat.times[heat.times > 601], abs=0.02)


def test_a_method_that_fails_is_named_and_the_rest_is_drawn(burst):
    @dataclass(frozen=True)
    class Askew:
        """Has a panel of the wrong shape."""

        name = "askew"
        raises: bool = False

        def detect(self, audio):
            return sb.Segments([(0, 1 / (not self.raises))])

        def panels(self, audio, speech):
            return [sb.Heatmap("$mine", [0, 1], [0, 1, 2], np.zeros((3, 2)))]

    shown = show(burst, {"vads": [Askew(True), Askew()]}, Options())
    assert "ZeroDivisionError" in shown.faults[0]
    assert shown.faults[1] == "askew: the panel '$mine' needs values[time, row]"
    assert shown.path.read_bytes().startswith(b"\x89PNG")


def test_only_its_own_pictures_are_replaced_unasked(burst, capsys):
    audio = burst.read_bytes()
    Path("voice.png").write_bytes(audio)
    assert draw("voice.png", "--overwrite") == 2
    assert draw(burst, "--out", burst, "--overwrite") == 2
    assert capsys.readouterr().err.count("is an input") == 1
    assert draw(burst, "--out", "voice.png") == 2
    assert burst.read_bytes() == Path("voice.png").read_bytes() == audio
    for flags in (["--overwrite"], []):
        assert draw(burst, "--vad", "none", "--out", "voice.png", *flags) == 0


@pytest.mark.parametrize(
    "flags",
    [
        ("--out", "a.jpg"),
        ("--start", "nan"),
        ("--start", 2, "--end", 1),
        ("--start", 9),
        ("--vad", "enrgy"),
        ("--condition", "awgn(snr=[1,2,3,4,5])"),
    ],
)
def test_bad_input_draws_nothing(burst, flags):
    assert draw(burst, *flags) == 2
    assert list(Path().iterdir()) == [burst]
