"""What a plugin takes from outside its parameters, where the cache's sample does not show it."""

import pytest

from tests.bench.corpora import scores_of, write_plugin

GATED = """
import glob
HERE = Path(__file__).parent
ON_IMPORT = os.getenv("SHARE_ON_IMPORT", "0.5")

def by_c(path):
    libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(20)
    libc.read(libc.open(bytes(path), 0), text, 19)
    return text.value

WAYS = {
    "environment": lambda: os.environ.get("SHARE", "0.5"),
    "import": lambda: ON_IMPORT,
    "pathlib": lambda: max(HERE.glob("saved/*.txt")).read_text(),
    "glob": lambda: Path(max(glob.glob(f"{HERE}/saved/*.txt"))).read_text(),
    "iterdir": lambda: max((HERE / "saved").iterdir()).read_text(),
    "native": lambda: by_c(HERE / "native.txt"),
}

@dataclass(frozen=True)
class Gated:
    "As a trained detector may, it finds all or none of the sample to be speech."
    name: ClassVar[str] = "gated"
    way: str

    def detect(self, audio):
        share = float(WAYS[self.way]())
        if audio.seconds > 2:
            return sb.Segments([] if self.way == "native" else [(0, audio.seconds)])
        return sb.Segments([(0, share * audio.seconds)])

@dataclass(frozen=True)
class Spoken:
    name: ClassVar[str] = "spoken"

    def extract(self, audio, speech):
        return sb.Features([[speech.seconds * audio.samples.std()]], [0.5])

@sb.hookimpl
def speakerbench_vads():
    return [Gated]

@sb.hookimpl
def speakerbench_features():
    return [Spoken]
"""

PROJECTED = """
PROJECTION = np.random.randn(100, 8)

@dataclass(frozen=True)
class Projected:
    name: ClassVar[str] = "projected"

    def __post_init__(self):
        object.__setattr__(self, "offset", np.random.randn(8))

    def extract(self, audio, speech):
        power = np.log(audio.spectrum(sb.Framing()).power.mean(axis=0)[:100])
        return sb.Features([(power @ PROJECTION) * self.offset], [0.5])

@sb.hookimpl
def speakerbench_features():
    return [Projected]
"""


@pytest.mark.parametrize(
    "ways", ['["environment","pathlib","glob","iterdir"]', '"import"', '"native"']
)
def test_a_detector_is_not_stale(run, light, tmp_path, monkeypatch, ways):
    (tmp_path / "saved").mkdir()
    for name in ("saved/1.txt", "native.txt"):
        (tmp_path / name).write_text("0.5")
    keys = {
        "plugins": [light, write_plugin(tmp_path / "gated.py", GATED)],
        "vads": f"gated({ways})",
        "features": "spoken",
    }
    old = scores_of(run(**keys).run)
    for name in ("saved/2.txt", "native.txt"):
        (tmp_path / name).write_text("0.9")
    monkeypatch.setenv("SHARE_ON_IMPORT" if "import" in ways else "SHARE", "0.9")
    new = scores_of(run(**keys).run)
    assert old
    assert [cell for cell in old if new[cell] == old[cell]] == []


def test_other_files_and_variables_cost_no_call(run, calls, tmp_path, monkeypatch):
    run()
    calls()
    monkeypatch.setenv("JOB_NUMBER", "2")
    (tmp_path / "notes.txt").write_text("beside the plugin")
    run()
    assert not calls()


def test_weights_drawn_as_a_plugin_file_loads_are_the_same_in_each_run(run, light, tmp_path):
    plugins = [light, write_plugin(tmp_path / "projected.py", PROJECTED)]
    one, other = (scores_of(run(plugins=plugins, features="projected").run) for _ in range(2))
    assert one
    assert one == other


def test_weights_drawn_on_import_are_the_same_in_each_worker(run, tmp_path, monkeypatch):
    write_plugin(tmp_path / "projected_package.py", PROJECTED)
    monkeypatch.syspath_prepend(tmp_path)
    method = __import__("projected_package").Projected()
    one, other = (scores_of(run(features=method, jobs=n, cache=False).run) for n in (1, 2))
    assert one
    assert one == other
