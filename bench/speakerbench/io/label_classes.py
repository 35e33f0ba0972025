"""Which labels mean speech, and which do not."""

import re
from collections import Counter
from collections.abc import Iterable

from speakerbench.errors import InputError, some_of

# With those of AVA-Speech, inaSpeechSegmenter, Praat's silence detector and forced aligners.
_CLASSES = {
    **dict.fromkeys(("speech", "voice", "sounding", "overlap", "male", "female"), True),
    **dict.fromkeys(("cleanspeech", "speechwithmusic", "speechwithnoise"), True),
    **dict.fromkeys(("nonspeech", "nospeech", "notspeech", "noenergy", "background"), False),
    **dict.fromkeys(("silence", "silent", "sil", "pause", "noise", "music"), False),
    **dict.fromkeys(("laugh", "laughter", "breath", "cough", "applause"), False),
}
# These could as well be speakers or words, so they count only in a column of classes.
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "s"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "ns"), False),
}
_PAUSE_LABELS = ("sp", "pau", "h#", "#", "<eps>", "<p:>", "_")


def named_class(label: str) -> bool | None:
    """True for a word such as `speech`, False for one such as `[noise]`, and otherwise None."""
    return _CLASSES.get(re.sub(r"[\W_]", "", label.lower()))


def column_class(label: str) -> bool | None:
    """As `named_class`, for a column that is known to hold classes: 1 and 0 count too."""
    return _FLAGS.get(label.lower(), named_class(label))


def non_speech_among(labels: Iterable[str], place: str, *, speakers: bool = False) -> set[str]:
    """Those of a file's or tier's `labels` that are not speech. The rest are speakers or words.

    Raises `InputError`, naming `place`, where they look like classes and some are not known.
    Where the labels stand for `speakers`, short ones such as 0 or `sp` are names.
    """
    counts = Counter(filter(None, labels))
    classes = {label: named_class(label) for label in counts}
    if not speakers:
        classes |= {label: False for label in counts if label.lower() in _PAUSE_LABELS}
    unknown = sorted(label for label, meaning in classes.items() if meaning is None)
    called_speech = sum(count for label, count in counts.items() if label.lower() == "speech")
    are_flags = not speakers and {label.lower() for label in unknown} in ({"0", "1"}, {"s", "ns"})
    # A transcript may hold the word "speech", but not as one label in four.
    if unknown and (are_flags or 4 * called_speech >= counts.total()):
        raise InputError(
            f"{place} has labels that may or may not be speech: {some_of(unknown)}. "
            "Write speech or non-speech in their place."
        )
    return {label for label, meaning in classes.items() if meaning is False}
