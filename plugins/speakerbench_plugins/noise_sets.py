"""Public sets of noise and room responses, which download by name."""

from dataclasses import dataclass
from pathlib import Path

import speakerbench as sb


@dataclass(frozen=True)
class NoiseSet:
    download: sb.Download
    folder: str
    first_channel_only: bool = False


_MUSAN = sb.Download(
    "musan",
    "https://www.openslr.org/resources/17/musan.tar.gz",
    "md5:0c472d4fc0c5141eca47ad1ffeb2a7df",
    "MUSAN. Snyder, Chen and Povey, 'MUSAN: A Music, Speech, and Noise Corpus', 2015. CC BY 4.0; "
    "each folder's LICENSE credits its recordings.",
    11_086_114_085,
)
_RIRS = sb.Download(
    "rirs_noises",
    "https://www.openslr.org/resources/28/rirs_noises.zip",
    "sha256:3b50cfde915b3984738169b4beb341e9f6b8062ae4c2076146c5db71c2c05dc7",
    "Room Impulse Response and Noise Database. Ko et al., 'A Study on Data Augmentation of "
    "Reverberant Speech for Robust Speech Recognition', ICASSP 2017. Apache 2.0.",
    1_311_166_223,
)


def _demand(place: str, md5: str, size_bytes: int | None = None) -> NoiseSet:
    download = sb.Download(
        f"demand-{place}",
        f"https://zenodo.org/records/1227121/files/{place}_16k.zip",
        f"md5:{md5}",
        "DEMAND. Thiemann, Ito and Vincent, 'The Diverse Environments Multi-channel Acoustic Noise "
        "Database', 2013. CC BY-SA 3.0.",
        size_bytes,
    )
    # Its 16 files are one array's microphones, which would put one noise in enrolment and test.
    return NoiseSet(download, place, first_channel_only=True)


SETS = {
    "demand_bus": _demand("TBUS", "706b11b0d8504f9f3b3f3211e91b3863"),
    "demand_cafeteria": _demand("PCAFETER", "99927d148128254141a9417d051510bb"),
    "demand_car": _demand("TCAR", "4d930012796bd298932245a26189f973"),
    "demand_kitchen": _demand("DKITCHEN", "7ffbf52d7f4699f96927846103dc8788", 110_501_049),
    "demand_living_room": _demand("DLIVING", "46741384d9e434a0bd8b3ec1830b6052", 80_170_627),
    "demand_office": _demand("OOFFICE", "7b61cc2d182d5a654cb9c3101ddd4041"),
    "demand_restaurant": _demand("PRESTO", "b98d2e6854eeebb397f29a8ad7457092"),
    "demand_square": _demand("SPSQUARE", "205d0e7b8fe74504a2f8d252fc414b9e"),
    "demand_traffic": _demand("STRAFFIC", "2efa87262f272bbf9ba578088e81939c"),
    "demand_washing": _demand("DWASHING", "7e5ee9437ce9409c5f9a779b6212a240", 102_343_250),
    "musan_music": NoiseSet(_MUSAN, "musan/music"),
    "musan_noise": NoiseSet(_MUSAN, "musan/noise"),
    "musan_speech": NoiseSet(_MUSAN, "musan/speech"),
    "rirs_pointsource": NoiseSet(_RIRS, "RIRS_NOISES/pointsource_noises"),
    "rirs_simulated": NoiseSet(_RIRS, "RIRS_NOISES/simulated_rirs"),
}


def recordings(name: str) -> list[Path]:
    """The set's audio files, downloaded on first use."""
    chosen = SETS[name]
    files = sb.find_audio(chosen.download.fetch() / chosen.folder)
    return files[:1] if chosen.first_channel_only else files


def credit(name: str) -> str:
    """The set's makers, citation and licence."""
    return SETS[name].download.credit
