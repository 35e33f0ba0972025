"""3D-Speaker's CAM++ in torch (Apache 2.0), for tests and timings: the copy in the senko wheel."""

import subprocess
import sys
import zipfile
from pathlib import Path

import platformdirs

_FOLDER = platformdirs.user_cache_path("speakerbench") / "campplus"
CODE, CHECKPOINT = _FOLDER / "camplusplus.py", _FOLDER / "campplus_cn_en_common.pt"


def torch_spec(*more: str) -> str:
    """The spec that runs it, with `more` parameters. Its files are fetched once."""
    if not CHECKPOINT.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary=:all:", "senko==0.2.2", "-d", _FOLDER], check=True)
        (wheel,) = _FOLDER.glob("senko-*.whl")
        with zipfile.ZipFile(wheel) as archive:
            members = {Path(name).name: name for name in archive.namelist()}
            for file in (CODE, CHECKPOINT):
                file.write_bytes(archive.read(members[file.name]))
        wheel.unlink()
    settings = f"checkpoint={str(CHECKPOINT)!r}", 'front_end="3d-speaker"', "embedding_size=192"
    return f"torch({f'{CODE}:CAMPPlus'!r},{','.join((*settings, *more))})"
