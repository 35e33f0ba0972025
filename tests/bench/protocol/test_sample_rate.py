"""A run is at its corpus's rate, and names whatever is narrower."""

import json

import numpy as np
import pytest
import soundfile
import soxr

import speakerbench as sb
from speakerbench.engine.sample_rate import commonest_rate
from speakerbench.protocol.bandwidth import effective_rate
from tests.bench.corpora import LIGHT_GRID, LIGHT_METHODS, cli, write_manifest, write_plugin

WIDE_BANDS = """
@dataclass(frozen=True)
class Wide(Bands):
    "The same, at 16 kHz."
    name: ClassVar[str] = "wide"
    @property
    def sample_rate(self):
        return 16000

@sb.hookimpl
def speakerbench_features():
    return [Bands, Wide]
"""


def write_noise(path, rate, stored_rate=None):
    rng = np.random.default_rng(list(path.name.encode()))
    samples = rng.normal(0, 0.1, rate)
    soundfile.write(path, soxr.resample(samples, rate, stored_rate or rate), stored_rate or rate)
    return path


def corpus(folder, rates, background=()):
    rows = [
        {"path": f"{n}.wav", "speaker": f"s{n % 2}", "role": "test" if n > 1 else "enrol"}
        for n in range(len(rates))
    ]
    rows += [
        {"path": f"other{n}.wav", "speaker": f"b{n}", "role": "background"}
        for n in range(len(background))
    ]
    for row, rate in zip(rows, (*rates, *background), strict=True):
        write_noise(folder / row["path"], rate)
    return write_manifest(folder / "split.csv", rows)


@pytest.fixture
def run(tmp_path):
    plugin = write_plugin(tmp_path / "light.py", LIGHT_METHODS, WIDE_BANDS)
    return lambda dataset, **keys: sb.run(
        dataset=dataset, plugins=plugin, jobs=1, progress=False, **LIGHT_GRID | keys
    )


@pytest.mark.parametrize(
    ("rates", "background", "expected"),
    [
        ([8000] * 3 + [16000] * 2, [16000] * 9, 8000),
        ([8000] * 3 + [44100, 44100, 48000, 48000], [8000] * 9, 16000),
        ([11025] * 31 + [16000] * 30, [], 11025),
        ([16000, 8000], [], 8000),
    ],
)
def test_the_rate_is_the_commonest_of_the_evaluated_speech(tmp_path, rates, background, expected):
    roles = [None] * len(rates) + ["background"] * len(background)
    utterances = [
        sb.Utterance(write_noise(tmp_path / f"{n}.wav", rate), "s", role=role)
        for n, (rate, role) in enumerate(zip((*rates, *background), roles, strict=True))
    ]
    utterances.append(sb.Utterance(tmp_path / "missing.wav", "s"))
    assert commonest_rate(utterances) == commonest_rate(utterances[::-1]) == expected


def test_every_command_takes_the_rate_of_the_audio_and_prints_it(tmp_path):
    manifest = corpus(tmp_path, [12000] * 4)
    dataset = "--dataset", manifest, "--jobs", 1
    for arguments in (
        ("run", *dataset, "--dry-run"),
        ("inspect", manifest, "--jobs", 1),
        ("export", *dataset, "--out", tmp_path / "export"),
        ("vad", *dataset, "--vad", "none", "--condition", "clean", "--out", tmp_path / "vad"),
    ):
        done = cli(*arguments)
        assert "12000 Hz" in done.stdout.replace(",", ""), done.stderr


def test_narrow_files_are_named_and_the_rate_is_recorded(run, tmp_path):
    manifest = corpus(tmp_path, [44100] * 4 + [8000, 16000])
    write_noise(tmp_path / "5.wav", 8000, stored_rate=16000)
    results = run(manifest)
    assert (
        json.loads((results.folder / "run.json").read_text())["experiment"]["sample_rate"] == 16000
    )
    for text in (" ".join(repr(results).split()), (results.folder / "report.md").read_text()):
        assert "2 of the 6 utterances stop at about 4,000 Hz (4.wav, 5.wav)" in text


@pytest.mark.parametrize(("stored", "asked"), [(8000, None), (16000, 8000), (16000, None)])
def test_a_method_that_gets_less_band_than_it_declares_is_named(run, tmp_path, stored, asked):
    record = run(corpus(tmp_path, [stored] * 4), features="wide", sample_rate=asked).run.record
    assert record.sample_rate == (asked or stored)
    is_named = any("wide is made for audio at 16,000 Hz" in text for text in record.caveats)
    assert is_named == (record.sample_rate == 8000)


def test_a_condition_whose_noise_is_narrower_than_the_probes_is_labelled(run, tmp_path):
    manifest = corpus(tmp_path, [16000] * 4, background=[8000] * 2)
    narrow, upsampled, wide = (
        json.dumps(str(write_noise(tmp_path / f"noise{n}.wav", *rates)))
        for n, rates in enumerate([(8000,), (8000, 44100), (16000,)])
    )
    labelled = ["babble", "mix(babble,awgn)+clip", f"noise({narrow})", f"noise({upsampled})"]
    conditions = [*labelled, f"noise({wide})", f"babble(folder={wide})", "awgn"]
    results = run(manifest, conditions=conditions)
    assert [c.narrow_band for c in results.run.record.conditions] == [True] * 4 + [False] * 3
    assert "(noise1.wav)" in " ".join(results.run.record.caveats)
    assert "narrow-band" in repr(results).partition("Caution")[0].lower()
    lowered = run(manifest, conditions=conditions, sample_rate=8000).run.record
    assert not any(condition.narrow_band for condition in lowered.conditions)


def test_real_wide_band_recordings_are_not_taken_for_upsampled_ones(corpora):
    folders = "librispeech-test-clean", "speechocean762-16k", "rir"
    for path in (path for name in folders for path in sb.find_audio(corpora / name)[::20]):
        assert effective_rate(sb.read_audio(path)) == 16000
        assert effective_rate(sb.read_audio(path, sample_rate=8000).resampled(16000)) == 8000


def test_lists_that_were_read_and_channels_that_were_mixed_are_named(run, tmp_path):
    manifest = corpus(tmp_path, [8000] * 4)
    call = np.random.default_rng(0).normal(0, 0.1, (32000, 2))
    call[:16000, 0] = call[16000:, 1] = 0
    soundfile.write(tmp_path / "3.wav", call, 8000)
    report = (run(manifest).folder / "report.md").read_text()
    for text in (report, cli("inspect", manifest, "--jobs", 1).stdout):
        assert "were mixed down: 3.wav" in text
        assert "split.csv (path, speaker, role)" in text
