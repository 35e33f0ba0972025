"""A small and a large corpus, with a seed that nothing was developed on, in every layout."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path
from string import ascii_uppercase

import speakerbench as sb
from speakerbench_datasets.synthetic import Synthetic

_SEED = 2718
_TREES = {
    "folder": "speaker{speaker}/{session}/{take}.wav",
    "librispeech": "{speaker}/{session}/{speaker}-{session}-{take:04}.wav",
    "fsdd": "{digit}_speaker{speaker}_{take}.wav",
    "audiomnist": "data/{speaker:02}/{digit}_{speaker:02}_{take}.wav",
    "timit": "TRAIN/DR1/MA{letters}0/SX{take}.WAV",
    "voxceleb": "wav/id{speaker:05}/video{session}/{take:05}.wav",
    "cnceleb": "data/id{speaker:05}/vlog-{session:02}-{take:03}.wav",
    "speechocean762": "WAVE/SPEAKER{speaker:04}/{take:09}.WAV",
    "vivos": "waves/VIVOSSPK{speaker:02}/VIVOSSPK{speaker:02}_R{take:03}.wav",
}


@dataclass(frozen=True)
class Input:
    speakers: int
    folder: Path

    @property
    def spec(self) -> str:
        return f"synthetic(speakers={self.speakers},seed={_SEED})"

    @cached_property
    def utterances(self) -> Sequence[sb.Utterance]:
        return Synthetic(speakers=self.speakers, seed=_SEED).load().utterances

    @cached_property
    def audio(self) -> list[sb.Audio]:
        return [sb.read_audio(utterance.path) for utterance in self.utterances]

    @property
    def size(self) -> str:
        minutes = sum(audio.seconds for audio in self.audio) / 60
        return f"{self.speakers} speakers, {minutes:.0f} min"

    @cached_property
    def roles(self) -> dict[str, str]:
        """By speaker. A quarter are background speakers, and a quarter dev."""
        speakers = sorted({utterance.speaker for utterance in self.utterances})
        return dict(zip(speakers, cycle(("test", "background", "test", "dev"))))

    @cached_property
    def with_roles(self) -> Path:
        """A manifest, in which the first session of each tested speaker enrols."""
        first, rows = self.utterances[0].session, [("id", "path", "speaker", "session", "role")]
        for number, each in enumerate(self.utterances):
            role = self.roles[each.speaker]
            role = "enrol" if role == "test" and each.session == first else role
            rows.append((f"u{number}", each.path, each.speaker, each.session, role))
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "roles.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return self.folder / "roles.csv"

    def as_dataset(self, reader: str) -> str:
        """A spec that gives this corpus through the reader of that name."""
        if reader == "synthetic":
            return self.spec
        place = self.folder / "layouts" / reader
        place.mkdir(parents=True)
        if reader in _TREES:
            self._link_tree(place, _TREES[reader])
        else:
            place = getattr(self, f"_write_{reader}")(place)
        return f"{reader}({json.dumps(str(place))})"

    def _link_tree(self, folder: Path, pattern: str) -> None:
        speakers = sorted({utterance.speaker for utterance in self.utterances})
        sessions = sorted({utterance.session for utterance in self.utterances})
        for take, utterance in enumerate(self.utterances):
            speaker = speakers.index(utterance.speaker)
            link = folder / pattern.format(
                speaker=speaker + 1,
                letters="".join(ascii_uppercase[place] for place in divmod(speaker, 26)),
                session=sessions.index(utterance.session) + 1,
                take=take,
                digit=take % 10,
            )
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(utterance.path)

    def _write_manifest(self, folder: Path) -> Path:
        with (folder / "corpus.csv").open("w", newline="") as file:
            rows = [(each.path, each.speaker, each.session) for each in self.utterances]
            csv.writer(file).writerows([("path", "speaker", "session"), *rows])
        return folder / "corpus.csv"

    def _write_commonvoice(self, folder: Path) -> Path:
        rows = (f"{each.speaker}\t{each.path}\n" for each in self.utterances)
        (folder / "validated.tsv").write_text("client_id\tpath\n" + "".join(rows))
        return folder

    def _write_speechbrain(self, folder: Path) -> Path:
        rows = (f"{n},,{each.path},{each.speaker}\n" for n, each in enumerate(self.utterances))
        (folder / "train.csv").write_text("ID,duration,wav,spk_id\n" + "".join(rows))
        return folder / "train.csv"

    def _write_nemo(self, folder: Path) -> Path:
        rows = ({"audio_filepath": str(u.path), "label": u.speaker} for u in self.utterances)
        (folder / "train.json").write_text("\n".join(map(json.dumps, rows)))
        return folder / "train.json"

    def _write_kaldi(self, folder: Path) -> Path:
        for name, field in (("wav.scp", "path"), ("utt2spk", "speaker")):
            lines = (f"u{n} {getattr(each, field)}\n" for n, each in enumerate(self.utterances))
            (folder / name).write_text("".join(lines))
        return folder

    def _write_lhotse(self, folder: Path) -> Path:
        recordings, supervisions = [], []
        for number, (each, audio) in enumerate(zip(self.utterances, self.audio, strict=True)):
            shared = {"id": f"u{number}", "duration": audio.seconds}
            source = {"type": "file", "channels": [0], "source": str(each.path)}
            recordings.append(shared | {"sources": [source], "sampling_rate": audio.sample_rate})
            placed = {"recording_id": shared["id"], "start": 0, "channel": 0}
            supervisions.append(shared | placed | {"speaker": each.speaker})
        for name, entries in (("recordings", recordings), ("supervisions", supervisions)):
            (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, entries)))
        return folder
