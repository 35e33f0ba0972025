import numpy as np
import pytest
import torch

import speakerbench as sb
from speakerbench_plugins.features.speechbrain import SpeechBrainEncoder
from tests.with_torch.test_torch import AUDIOS, embeddings, least_cosine

# The form of speechbrain/spkrec-ecapa-voxceleb, which names the hub for its weights.
SETTINGS = """
pretrained_path: nobody/no-such-model
compute_features: !new:speechbrain.lobes.features.Fbank
    n_mels: 24
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    norm_type: sentence
    std_norm: False
embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN
    input_size: 24
    channels: [16, 16, 16, 16, 48]
    attention_channels: 8
    se_channels: 8
    lin_neurons: 12
classifier: !new:torch.nn.Identity
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
    classifier: !ref <classifier>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""


@pytest.fixture
def folder(tmp_path):
    from hyperpyyaml import load_hyperpyyaml

    (folder := tmp_path / "model").mkdir()
    (folder / "hyperparams.yaml").write_text(SETTINGS)
    torch.manual_seed(0)
    weights = load_hyperpyyaml(SETTINGS)["embedding_model"].state_dict()
    torch.save(weights, folder / "embedding_model.ckpt")
    return folder


def test_it_agrees_with_the_library_on_a_folders_own_weights(folder):
    from speechbrain.inference.classifiers import EncoderClassifier

    from speakerbench.contracts.devices import choosing

    encoder = EncoderClassifier.from_hparams(
        str(folder), overrides={"pretrained_path": str(folder)}, run_opts={"device": "cpu"}
    )
    audios = [audio for audio in AUDIOS if audio.seconds > 0.25]
    expected = np.array([encoder.encode_batch(torch.tensor(x.samples)).ravel() for x in audios])
    assert least_cosine(embeddings(SpeechBrainEncoder(folder), audios), expected) > 0.9999
    with choosing("cpu"):
        found = embeddings(SpeechBrainEncoder(folder), audios)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_folder_passes_the_checks_and_is_left_as_it_was(folder):
    before = sorted(folder.iterdir())
    (verdict,) = sb.check_plugin(f"speechbrain({str(folder)!r})", kind="features")
    assert verdict.findings[-1].check == "use in a worker"
    assert sorted(folder.iterdir()) == before
