import speakerbench as sb


def test_the_makers_detectors_find_the_speech_in_meetings(corpora, silero_model, tmp_path):
    found = sb.score_detectors(
        corpora / "vad-meetings", ["webrtc", "silero"], "clean", out=tmp_path, jobs=1
    )
    assert list(found.table.vad[found.table.balanced_accuracy_low > 0.55]) == ["webrtc", "silero"]
