"""How a corpus is saved does not change what it scores."""

import csv
import json
from collections import defaultdict
from itertools import cycle

import numpy as np
import pytest
import soundfile
import soxr

import speakerbench as sb

RATE = 8000


@pytest.fixture(scope="module")
def speech(corpora):
    """Four utterances from each of 20 speakers, as 16-bit samples, by name."""
    folder = corpora / "speechocean762"
    by_speaker = defaultdict(list)
    with (folder / "manifest.csv").open() as file:
        for row in csv.DictReader(file):
            by_speaker[row["speaker"]].append(folder / row["path"])
    return {
        (speaker, f"{speaker}-{take}"): soundfile.read(path, dtype="int16")[0]
        for speaker in sorted(by_speaker)[:20]
        for take, path in enumerate(by_speaker[speaker][:4])
    }


def as_folder(speech, folder, container="WAV", coding="PCM_16", suffix="wav", channels=1):
    for (speaker, name), samples in speech.items():
        (folder / speaker).mkdir(exist_ok=True)
        frames = np.repeat(samples[:, None] / 32_768, channels, axis=1)
        soundfile.write(
            folder / speaker / f"{name}.{suffix}", frames, RATE, coding, format=container
        )
    return folder


def as_kaldi(speech, folder):
    as_folder(speech, folder)
    (folder / "wav.scp").write_text("".join(f"{n} {s}/{n}.wav\n" for s, n in speech))
    (folder / "utt2spk").write_text("".join(f"{n} {s}\n" for s, n in speech))
    return folder


def as_lhotse(speech, folder):
    as_folder(speech, folder)
    with (folder / "cuts.jsonl").open("w") as file:
        for (speaker, name), samples in speech.items():
            whole = {"id": name, "start": 0, "duration": len(samples) / RATE}
            source = {"type": "file", "channels": [0], "source": f"{speaker}/{name}.wav"}
            cut = whole | {
                "recording": whole | {"sources": [source]},
                "supervisions": [whole | {"speaker": speaker}],
            }
            print(json.dumps(cut), file=file)
    return folder


def as_calls(speech, folder):
    """Each utterance on one side of a call, with another speaker on the other."""
    items = list(speech.items())
    for at, ((speaker, name), samples) in enumerate(items):
        sides = [samples, np.resize(items[at - 4][1], len(samples))]
        soundfile.write(folder / f"{name}.wav", np.column_stack(np.roll(sides, at, 0)), RATE)
        yield speaker, name, at % 2


def as_channel_column(speech, folder):
    rows = (f"{name}.wav,{who},{side + 1}\n" for who, name, side in as_calls(speech, folder))
    (folder / "manifest.csv").write_text("path,speaker,channel\n" + "".join(rows))
    return folder


def as_kaldi_pipes(speech, folder):
    calls = as_calls(speech, folder)
    pipes = (f"{name} sph2pipe -f wav -p -c {side + 1} {name}.wav |\n" for _, name, side in calls)
    (folder / "wav.scp").write_text("".join(pipes))
    (folder / "utt2spk").write_text("".join(f"{n} {s}\n" for s, n in speech))
    return folder


def as_inverted_stereo(speech, folder):
    for (speaker, name), samples in speech.items():
        (folder / speaker).mkdir(exist_ok=True)
        frames = np.outer(samples / 32_768, (1, -1))
        soundfile.write(folder / speaker / f"{name}.wav", frames, RATE, "FLOAT")
    return folder


def scored(dataset, **keys):
    results = sb.run(
        dataset=dataset,
        **keys,
        vads=["energy"],
        features=["mfcc"],
        classifiers=["gmm(components=4)"],
        conditions=["clean"],
        jobs=1,
    )
    (row,) = results.table.itertuples()
    return row


@pytest.fixture(scope="module")
def reference(speech, tmp_path_factory):
    row = scored(as_folder(speech, tmp_path_factory.mktemp("reference")))
    assert row.trials >= 20
    assert row.accuracy > 0.5
    return row


@pytest.mark.parametrize(
    ("save", "options", "layout"),
    [
        (as_folder, {"coding": "PCM_24"}, "folder"),
        (as_folder, {"coding": "PCM_32"}, "folder"),
        (as_folder, {"coding": "FLOAT"}, "folder"),
        (as_folder, {"container": "FLAC", "suffix": "flac"}, "folder"),
        (as_folder, {"container": "NIST", "suffix": "WAV"}, "folder"),
        (as_folder, {"channels": 2}, "folder"),
        (as_kaldi, {}, "kaldi"),
        (as_kaldi_pipes, {}, "kaldi"),
        (as_channel_column, {}, "manifest"),
        (as_inverted_stereo, {}, "folder"),
        (as_lhotse, {}, "lhotse"),
    ],
)
def test_every_way_of_saving_scores_alike(speech, reference, tmp_path, save, options, layout):
    row = scored(save(speech, tmp_path, **options))
    assert row.dataset.startswith(layout)
    assert (row.trials, row.accuracy, row.eer) == (
        reference.trials,
        reference.accuracy,
        reference.eer,
    )


def test_mixed_rates_offsets_and_levels_score_within_a_probe(speech, reference, tmp_path):
    rates = cycle((8000, 16_000, 22_050, 44_100, 96_000))
    offsets_and_gains = cycle(((0.3, 1), (0, 1e-4), (-0.1, 0.1)))
    for (speaker, name), samples in speech.items():
        rate, (offset, gain) = next(rates), next(offsets_and_gains)
        (tmp_path / speaker).mkdir(exist_ok=True)
        altered = soxr.resample(samples / 32_768, RATE, rate) * gain + offset
        soundfile.write(tmp_path / speaker / f"{name}.wav", altered, rate, "FLOAT")
    row = scored(tmp_path, sample_rate=RATE)
    assert (row.trials, row.failed) == (reference.trials, reference.failed)
    assert round(abs(row.accuracy - reference.accuracy) * row.trials) <= 1
