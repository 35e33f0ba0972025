"""Every built-in method passes the checks. One that needs parameters must be given some here."""

import json

import numpy as np
import pytest
import soundfile

from speakerbench.commands.check_plugin.checker import examine
from speakerbench.registry.plugins import Registry

# These are checked beside their own tests, which have a model and its libraries.
NETWORKS = {("features", name) for name in ("pretrained", "speechbrain", "torch")}
BUILT_IN = [
    (e.kind, e.name)
    for e in Registry.load().entries()
    if e.package == "speakerbench" and (e.kind, e.name) not in NETWORKS
]
SOURCE = {"type": "file", "channels": [0], "source": "a.wav"}
# None stands for a second of audio.
LAYOUTS = {
    "folder": {"a/1.wav": None, "b/1.wav": None},
    "manifest": {"a.wav": None, "manifest.csv": "path,speaker\na.wav,a\n"},
    "kaldi": {"a.wav": None, "wav.scp": "a1 a.wav\n", "utt2spk": "a1 a\n"},
    "lhotse": {
        "a.wav": None,
        "recordings.jsonl": json.dumps({"id": "r", "sources": [SOURCE], "duration": 1.0}),
        "supervisions.jsonl": json.dumps(
            {"id": "a1", "recording_id": "r", "start": 0, "duration": 1.0, "speaker": "a"}
        ),
    },
    "commonvoice": {"clips/a.wav": None, "validated.tsv": "client_id\tpath\na\ta.wav\n"},
    "speechbrain": {"a.wav": None, "list.csv": "ID,duration,wav,spk_id\na1,1,a.wav,a\n"},
    "nemo": {"a.wav": None, "list.json": json.dumps({"audio_filepath": "a.wav", "label": "a"})},
    "cnceleb": {"data/id00800/singing-01-001.flac": None},
    "speechocean762": {"WAVE/SPEAKER0001/000010011.WAV": None},
    "librispeech": {"61/70968/61-70968-0000.flac": None},
    "fsdd": {"recordings/7_theo_32.wav": None},
    "audiomnist": {"data/01/0_01_9.wav": None},
    "timit": {"TRAIN/DR1/FCJF0/SA1.WAV": None, "TRAIN/DR1/FCJF0/SA1.PHN": "0 8000 iy\n"},
    "vivos": {"waves/VIVOSSPK01/VIVOSSPK01_R001.wav": None},
    "voxceleb": {"wav/id10270/x/00001.wav": None},
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory, onnx_model, silero_model, rnnoise_library):
    root = tmp_path_factory.mktemp("layouts")
    rng = np.random.default_rng(0)
    for reader, files in LAYOUTS.items():
        for name, text in files.items():
            path = root / reader / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                soundfile.write(path, rng.uniform(-0.5, 0.5, 8000), 8000)
            else:
                path.write_text(text)
    specs = {reader: f"{reader}({str(root / reader)!r})" for reader in LAYOUTS}
    specs |= {
        "synthetic": "synthetic(speakers=2,utterances=3)",
        "speechbrain": f"speechbrain({str(root / 'speechbrain/list.csv')!r})",
        "nemo": f"nemo({str(root / 'nemo/list.json')!r})",
        "mix": "mix(babble,awgn,snr=5)",
        "noise": f"noise(folder={str(root / 'folder')!r})",
        "onnx": f"onnx({str(onnx_model)!r})",
        "rnnoise": f"rnnoise({str(rnnoise_library)!r})",
    }
    targets = list(dict.fromkeys(specs.get(name, name) for _, name in BUILT_IN))
    found = examine(targets, None, (), 120)
    return {tuple(verdict.title.partition("(")[0].split()): verdict for verdict in found}


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_it_passes(verdicts, kind, name):
    verdict = verdicts[kind, name]
    assert not verdict.failures, str(verdict)
    assert verdict.findings[-1].check == "use in a worker"


def test_every_module_loads():
    assert not [each for each in Registry.load().left_out if each.package == "speakerbench"]
