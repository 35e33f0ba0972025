"""Every built-in VAD, feature set and classifier, crossed. A new built-in joins by itself."""

import pytest

import speakerbench as sb
from speakerbench.registry.plugins import Registry
from tests.plugins.conftest import onnx_model, onnx_weights, silero_model  # noqa: F401

CORPUS = "synthetic(speakers=3, sessions=2, utterances=4, words=2, sample_rate={})"
# All three parts and a noisy copy, at a small share of the default's cost.
SMALL_ROBUST = "robust(copies=1,components=4,width=16,steps=20)"
# They share its code from speech to embedding, and need torch or a download.
LIKE_ONNX = "pretrained", "speechbrain", "torch"
# The synthetic corpus has no background speakers.
LEFT_OUT = *LIKE_ONNX, "plda"


@pytest.mark.parametrize("sample_rate", [8000, 16000])
def test_every_combination_runs(sample_rate, onnx_model, silero_model):  # noqa: F811
    registry = Registry.load()
    assert not registry.failures
    specs = {("features", "onnx"): f'onnx("{onnx_model}")', ("classifier", "robust"): SMALL_ROBUST}
    vads, features, classifiers = (
        [
            specs.get((kind, entry.name), entry.name)
            for entry in registry.entries(kind)
            if entry.package == "speakerbench" and entry.name not in LEFT_OUT
        ]
        for kind in ("vad", "features", "classifier")
    )
    features.append("mfcc+ar")
    table = sb.run(
        dataset=CORPUS.format(sample_rate),
        sample_rate=sample_rate,
        vads=vads,
        features=features,
        classifiers=classifiers,
        jobs=1,
        cache=False,
        progress=False,
    ).table
    assert len(table) == len(vads) * len(features) * len(classifiers)
    assert table[table.status == "failed"].reason.tolist() == []
    scored, declined = table[table.status == "ok"], table[table.status == "not_applicable"]
    assert scored.reason.fillna("").eq("").all()
    assert declined.reason.str.len().gt(10).all()
    assert set(scored.trials) == {6}
    for stage, names in (("vad", vads), ("features", features), ("classifier", classifiers)):
        accuracies = scored.groupby(stage).accuracy.mean()
        assert len(accuracies) == len(names)
        assert accuracies.min() > 1 / 3, f"{accuracies.idxmin()} does no better than chance"
