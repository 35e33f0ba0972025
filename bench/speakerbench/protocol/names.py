"""What an utterance is called in trial lists, results and exports."""

from speakerbench.contracts.corpus import Utterance
from speakerbench.io.names import side


def name_of(utterance: Utterance) -> str:
    """The corpus's own id, or else one made from the speaker, session, file and part."""
    if utterance.id:
        return utterance.id
    part = "" if utterance.channel is None else f":{side(utterance.channel)}"
    part += f"@{utterance.start:g}" if utterance.start else ""
    return f"{utterance.speaker}/{utterance.session}/{utterance.path.name}{part}".replace("//", "/")
