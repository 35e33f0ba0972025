from speakerbench.detectors.benchmark import score_detectors
from speakerbench.running.session import Options


def test_the_makers_detectors_find_the_speech_in_meetings(corpora, silero_model, tmp_path):
    options = Options(out=tmp_path, jobs=1, progress=False)
    found = score_detectors(
        corpora / "vad-meetings", ["webrtc", "silero"], "clean", options=options
    )
    assert list(found.table.vad[found.table.balanced_accuracy_low > 0.55]) == ["webrtc", "silero"]
