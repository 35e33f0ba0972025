import math
from dataclasses import dataclass
from inspect import get_annotations

import pytest

from speakerbench.registry.parameters import declared
from speakerbench_plugins.classifiers.gmm_ubm import GmmUbm
from speakerbench_plugins.corruptors.coloured import Awgn
from speakerbench_plugins.features.ar import Ar
from speakerbench_plugins.features.mfcc import Mfcc39
from speakerbench_plugins.features.subbands import Centroid
from speakerbench_plugins.limits import Bounded
from speakerbench_plugins.robust.classifier import RobustClassifier
from speakerbench_plugins.vad.energy import EnergyFixed


@pytest.mark.parametrize(
    ("method", "values", "message"),
    [
        (RobustClassifier, {"copies": 257}, "copies must be from 0 to 256, not 257"),
        (Awgn, {"snr": math.nan}, "snr must be from -100 to 100, not nan"),
        (Awgn, {"level": "peak"}, 'level must be "file" or "active", not \'peak\''),
        (Ar, {"first": 5, "last": 4}, "last must be from 5 to 12, not 4"),
        (EnergyFixed, {"hop_ms": 21}, "hop_ms must be from 1 to 20, not 21"),
        # These give an inherited field another default.
        (GmmUbm, {"components": 0}, "components must be from 1 to 4096, not 0"),
        (Mfcc39, {"preemphasis": 2}, "preemphasis must be from 0 to 1, not 2"),
    ],
)
def test_bounds_hold_for_an_object_built_in_python(method, values, message):
    with pytest.raises(ValueError, match=message):
        method(**values)


def test_a_users_subclass_keeps_the_bounds_whatever_its_own_annotations():
    @dataclass(frozen=True)
    class Mine(Centroid):
        extra: "NeverImported" = None  # noqa: F821

    assert Mine().extra is None
    with pytest.raises(ValueError, match="frame_ms"):
        Mine(frame_ms=0)


def test_no_built_in_method_hides_its_bounds_in_postponed_annotations():
    waiting = [Bounded]
    while waiting:
        cls = waiting.pop()
        waiting += cls.__subclasses__()
        if cls is not Bounded and cls.__module__.startswith("speakerbench_"):
            hints = [hint for base in cls.__mro__ for hint in get_annotations(base).values()]
            assert not [hint for hint in hints if isinstance(hint, str)], cls


def test_a_value_of_the_wrong_type_is_told_the_type_alone():
    with pytest.raises(ValueError, match=r"^a whole number$"):
        declared(GmmUbm)["components"].validated("many")
