"""The speech that stands for all voices."""

import speakerbench as sb


def background_examples(training: sb.Training, learner: str) -> tuple[sb.Example, ...]:
    """The background speakers' examples, else all the enrolment. The report is told which."""
    if training.background:
        speakers = len({example.model for example in training.background})
        training.note(f"{learner} was learnt from {speakers} background speakers.")
        return training.background
    training.note(
        f"{learner} was learnt from pooled enrolment, as the corpus has no background speakers."
    )
    return training.enrolment
