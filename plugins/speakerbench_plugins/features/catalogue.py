"""The published speaker networks that `pretrained` knows by name."""

from dataclasses import dataclass

from speakerbench_plugins.dsp.network_inputs import FrontEndName


@dataclass(frozen=True)
class PublishedModel:
    title: str
    repository: str
    """On huggingface.co."""
    file: str
    front_end: FrontEndName
    licence: str
    citation: str
    training_data: str
    revision: str = "main"
    sha256: str | None = None

    @property
    def credit(self) -> str:
        return (
            f"{self.title} ({self.licence}), trained on {self.training_data}. {self.citation}. "
            f'Front end "{self.front_end}".'
        )


# The exports of sherpa-onnx's maker.
_SHERPA = "csukuangfj/speaker-embedding-models"
_SHERPA_REVISION = "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
_CAMPPLUS = 'Wang et al., "CAM++", Interspeech 2023, arXiv:2303.00332'
_ERES2NET = 'Chen et al., "An Enhanced Res2Net", Interspeech 2023, arXiv:2305.12838'


def _3d_speaker(
    title: str, stem: str, citation: str, training_data: str, sha256: str | None = None
) -> PublishedModel:
    return PublishedModel(
        f"3D-Speaker's {title}", _SHERPA, f"3dspeaker_speech_{stem}.onnx", "3d-speaker",
        "Apache 2.0", citation, training_data, _SHERPA_REVISION, sha256,
    )  # fmt: skip


def _wespeaker(title: str, repository: str, stem: str) -> PublishedModel:
    return PublishedModel(
        f"WeSpeaker's {title}", f"Wespeaker/wespeaker-{repository}-LM", f"voxceleb_{stem}_LM.onnx",
        "wespeaker", "CC BY 4.0", 'Wang et al., "Wespeaker", ICASSP 2023, arXiv:2210.17016',
        "VoxCeleb2 dev",
    )  # fmt: skip


def _titanet(size: str) -> PublishedModel:
    return PublishedModel(
        f"NeMo's {size} TitaNet", _SHERPA, f"nemo_en_titanet_{size}.onnx", "nemo", "CC BY 4.0",
        'Koluguri et al., "TitaNet", ICASSP 2022, arXiv:2110.04410',
        "VoxCeleb1 and 2 dev, NIST SRE, Fisher, Switchboard and LibriSpeech", _SHERPA_REVISION,
    )  # fmt: skip


CATALOGUE = {
    "campplus": _3d_speaker(
        "CAM++",
        "campplus_sv_zh_en_16k-common_advanced",
        _CAMPPLUS,
        "unknown Chinese and English speech",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    ),
    "campplus_voxceleb": _3d_speaker(
        "CAM++",
        "campplus_sv_en_voxceleb_16k",
        _CAMPPLUS,
        "VoxCeleb2 dev",
        "357a834f702b80161e5b981182c038e18553c1f2ca752ed6cec2052365d4129b",
    ),
    "eres2net": _3d_speaker("ERes2Net", "eres2net_sv_en_voxceleb_16k", _ERES2NET, "VoxCeleb2 dev"),
    "resnet34": _wespeaker("ResNet34", "voxceleb-resnet34", "resnet34"),
    "resnet293": _wespeaker("ResNet293", "voxceleb-resnet293", "resnet293"),
    "ecapa512": _wespeaker("ECAPA-TDNN", "ecapa-tdnn512", "ECAPA512"),
    "titanet_small": _titanet("small"),
    "titanet_large": _titanet("large"),
}
