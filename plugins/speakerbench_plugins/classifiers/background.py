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


def required_background(training: sb.Training, learner: str) -> tuple[sb.Example, ...]:
    """The background speakers' examples, for what must not learn from evaluated speakers."""
    if not training.background:
        raise sb.NotApplicable(
            f"{learner} is learnt from background speakers, and there are none. Give some "
            "speakers, who are not tested, the role `background`"
        )
    return background_examples(training, learner)
