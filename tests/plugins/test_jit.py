import os
import shutil
import subprocess
import sys

import pytest

from speakerbench_plugins.kernels import jit

INNER = "from copied.kernels.jit import kernel\n@kernel\ndef inner():\n    return {}\n"
OUTER = """
from copied.kernels.inner import inner
from copied.kernels.jit import kernel
@kernel
def outer():
    return inner()
"""
CALL = "from copied.dsp.outer import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def install(tmp_path):
    folder = tmp_path / "copied" / "kernels"
    folder.mkdir(parents=True)
    shutil.copy(jit.__file__, folder)
    (folder / "inner.py").write_text(INNER.format(1))
    (folder.parent / "dsp").mkdir()
    (folder.parent / "dsp" / "outer.py").write_text(OUTER)
    return folder


def value_and_hits(install, call=CALL, **settings):
    root = install.parent.parent
    home = {"HOME": str(root / "home"), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", call]
    environment = os.environ | home | settings
    return subprocess.check_output(command, cwd=root, env=environment, text=True).split()


def test_a_read_only_install_caches_for_the_user_and_sees_an_edit_to_a_called_kernel(install):
    # A file in the folder's place stops root too, which permissions do not.
    (install / "__pycache__").touch()
    assert value_and_hits(install) == ["1", "0"]
    assert value_and_hits(install) == ["1", "1"]
    (install / "inner.py").write_text(INNER.format(2))
    assert value_and_hits(install) == ["2", "0"]


def test_with_nowhere_to_write_kernels_still_run(install, tmp_path):
    (install / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert value_and_hits(install) == ["1", "0"]


def test_the_folder_that_the_harness_gives_other_plugins_recompiles_nothing(install, tmp_path):
    assert value_and_hits(install) == ["1", "0"]
    moved = {"NUMBA_CACHE_DIR": str(tmp_path / "edited"), "SPEAKERBENCH_KERNELS": ""}
    assert value_and_hits(install, **moved) == ["1", "1"]


def test_a_cached_kernel_runs_without_loading_the_compiler(install):
    loaded = CALL + "; import sys; print('numba.np.linalg' in sys.modules)"
    assert value_and_hits(install, loaded) == ["1", "0", "True"]
    assert value_and_hits(install, loaded) == ["1", "1", "False"]
