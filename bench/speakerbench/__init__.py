"""A speaker-recognition benchmark. Everything that a program or a plugin needs is named here."""

from importlib import import_module
from typing import TYPE_CHECKING

from speakerbench.version import __version__ as __version__

# Names load on first use, so that `speakerbench --help` waits for no numerical library.
if TYPE_CHECKING:
    from speakerbench.api import Results as Results
    from speakerbench.api import load_results as load_results
    from speakerbench.api import run as run
    from speakerbench.commands.check_plugin import check_plugin as check_plugin
    from speakerbench.commands.compare import assert_no_regression as assert_no_regression
    from speakerbench.commands.vad.benchmark import score_detectors as score_detectors
    from speakerbench.contracts.arrays import Float32 as Float32
    from speakerbench.contracts.arrays import Float64 as Float64
    from speakerbench.contracts.arrays import Indices as Indices
    from speakerbench.contracts.arrays import Mask as Mask
    from speakerbench.contracts.arrays import Seconds as Seconds
    from speakerbench.contracts.audio import Audio as Audio
    from speakerbench.contracts.corpus import Corpus as Corpus
    from speakerbench.contracts.corpus import Role as Role
    from speakerbench.contracts.corpus import TrialList as TrialList
    from speakerbench.contracts.corpus import Utterance as Utterance
    from speakerbench.contracts.features import Features as Features
    from speakerbench.contracts.methods import Classifier as Classifier
    from speakerbench.contracts.methods import Corruptor as Corruptor
    from speakerbench.contracts.methods import Dataset as Dataset
    from speakerbench.contracts.methods import FeatureExtractor as FeatureExtractor
    from speakerbench.contracts.methods import Model as Model
    from speakerbench.contracts.methods import ScoreKind as ScoreKind
    from speakerbench.contracts.methods import Vad as Vad
    from speakerbench.contracts.panels import Curves as Curves
    from speakerbench.contracts.panels import Heatmap as Heatmap
    from speakerbench.contracts.panels import Panel as Panel
    from speakerbench.contracts.panels import Spans as Spans
    from speakerbench.contracts.segments import Segments as Segments
    from speakerbench.contracts.spectrum import Framing as Framing
    from speakerbench.contracts.spectrum import Spectrum as Spectrum
    from speakerbench.contracts.training import Example as Example
    from speakerbench.contracts.training import Material as Material
    from speakerbench.contracts.training import Recording as Recording
    from speakerbench.contracts.training import Training as Training
    from speakerbench.errors import InputError as InputError
    from speakerbench.errors import NotApplicable as NotApplicable
    from speakerbench.errors import suggestion as suggestion
    from speakerbench.hookspecs import API_VERSION as API_VERSION
    from speakerbench.hookspecs import hookimpl as hookimpl
    from speakerbench.io.audio import audio_header as audio_header
    from speakerbench.io.audio import audio_seconds as audio_seconds
    from speakerbench.io.audio import find_audio as find_audio
    from speakerbench.io.audio import read_audio as read_audio
    from speakerbench.io.downloads import Download as Download
    from speakerbench.io.labels import read_phones as read_phones
    from speakerbench.io.tables import Table as Table
    from speakerbench.io.tables import parse_number as parse_number
    from speakerbench.io.tables import read_lines as read_lines
    from speakerbench.io.tables import read_table as read_table
    from speakerbench.io.tables import read_text as read_text
    from speakerbench.io.trial_lists import read_trial_list as read_trial_list
    from speakerbench.locations import data_folder as data_folder

_NAMES_BY_MODULE = {
    "api": "Results load_results run",
    "commands.check_plugin": "check_plugin",
    "contracts.arrays": "Float32 Float64 Indices Mask Seconds",
    "contracts.audio": "Audio",
    "contracts.corpus": "Corpus Role TrialList Utterance",
    "contracts.features": "Features",
    "contracts.methods": "Classifier Corruptor Dataset FeatureExtractor Model ScoreKind Vad",
    "contracts.panels": "Curves Heatmap Panel Spans",
    "contracts.segments": "Segments",
    "contracts.spectrum": "Framing Spectrum",
    "contracts.training": "Example Material Recording Training",
    "commands.vad.benchmark": "score_detectors",
    "errors": "InputError NotApplicable suggestion",
    "io.audio": "audio_header audio_seconds find_audio read_audio",
    "io.downloads": "Download",
    "io.labels": "read_phones",
    "io.tables": "Table parse_number read_lines read_table read_text",
    "io.trial_lists": "read_trial_list",
    "commands.compare": "assert_no_regression",
    "hookspecs": "API_VERSION hookimpl",
    "locations": "data_folder",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'speakerbench' has no attribute '{name}'")
        globals()[name] = getattr(import_module(f"speakerbench.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*_MODULE_OF, "__version__"]
