"""Find the audio that a decoder would stop short of, because a header does not count it."""

import math
import mmap
import re
import sys
from functools import lru_cache
from pathlib import Path
from struct import Struct

from speakerbench.errors import InputError
from speakerbench.io.tables import opened

_HEAD_BYTES = 64
# Bytes near the start of a stream. Each is too long to occur in audio by chance.
_SIGNATURE = re.compile(
    rb"fLaC[\0\x80]\0\0\x22|OggS\0\x02\0{8}|\x42\x82(?:\x84webm|\x88matroska)|(?<=^.{4})ftyp.{4}"
    rb"|(?<=^.{8})(?:WAVE|AIF[FC]).{4}|NIST_1A\n|\0{9}(?:Xing|Info)"
    rb"|^caff.{4}desc|^riff\x2e\x91\xcf\x11|^\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # CAF, W64, WMA
    re.DOTALL,
)
# Streams that are interleaved, as with video in Ogg, have their signatures side by side.
_SHORTEST_STREAM_BYTES = 256
# By a file's first bytes, where its first chunk is, and the layout of a chunk's name and size.
_CHUNKED = {
    **dict.fromkeys((b"RIFF", b"RF64"), (12, Struct("<4sI"))),
    **dict.fromkeys((b"RIFX", b"FORM"), (12, Struct(">4sI"))),
    b"caff": (8, Struct(">4sQ")),
}
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_STRAY_BYTES = 512
_PADDING_BYTES = 4096


# Remembered, so that a long recording is searched once and not for each of its parts.
@lru_cache(maxsize=4096)
def stream_starts(path: Path, _version: tuple[int, int]) -> tuple[list[int], bool]:
    """Where each stream starts in a file that may be several, joined end to end.

    Also returns whether libsndfile would find the end of an MP3 or a FLAC: it stops where the
    length tag says, and without a tag it stops at a guess. Any other header that counts too little
    is refused.
    """
    with opened(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        uncounted = _uncounted_bytes(content)
        if uncounted == 0:
            return [0], False
        first = _id3_bytes(content)
        head = content[first : first + _HEAD_BYTES]
        if head.startswith(b"NIST") and b"law,embedded-shorten" in content[:1024]:
            raise InputError(
                f"{path} is µ-law SPHERE with shorten compression, which only sph2pipe decodes. "
                f"Convert it with `sph2pipe -p -f wav {path.name} NEW.wav`, which keeps both "
                "sides of a call, and list the new file with the same channel."
            )
        starts, is_tagged = [0], False
        if signature := _SIGNATURE.search(head):
            at = first + signature.start()
            while (at := content.find(signature[0], at + _SHORTEST_STREAM_BYTES)) > 0:
                starts.append(at - signature.start())
            is_tagged = (
                _flac_counts_all(head, content)
                if head.startswith(b"fLaC")
                else _tag_counts_all(head[signature.end() :], len(content) - first)
            )
    if uncounted and len(starts) == 1:
        raise InputError(
            f"{path} has {uncounted:,} bytes more than its header counts, as when a recorder is "
            "stopped before it closes the file. Export it again; for a WAV file, "
            "`ffmpeg -ignore_length 1 -i OLD.wav NEW.wav` keeps all the audio."
        )
    return starts, is_tagged


def holds_tag(packet: bytes) -> bool:
    """Whether bytes that fail to decode as MP3 are a title or the like, and so no loss."""
    return any(tag in packet for tag in _TAGS)


def _id3_bytes(content: mmap.mmap) -> int:
    if content[:3] != b"ID3":
        return 0
    return 10 + sum(byte << 7 * at for at, byte in enumerate(reversed(content[6:10])))


def _tag_counts_all(tag: bytes, size_bytes: int) -> bool:
    """An MP3's length tag is four bytes each of flags, frames and bytes."""
    return size_bytes <= int.from_bytes(tag[8:12]) + _SHORTEST_STREAM_BYTES


def _flac_counts_all(head: bytes, content: mmap.mmap) -> bool:
    """FLAC numbers its frames, so the last that the header counts should end the file.

    Audio may look like a frame's start by chance, which only costs a slower decoder.
    """
    block_samples, longest_frame_bytes = int.from_bytes(head[10:12]), int.from_bytes(head[15:18])
    frames = math.ceil(int.from_bytes(head[21:26]) % 2**36 / max(block_samples, 1))
    if not 0 < frames <= sys.maxunicode:
        return False
    # The numbers are coded as UTF-8 codes its characters.
    last, following = (
        re.compile(rb"(?s)\xff\xf8.." + re.escape(chr(number).encode(errors="surrogatepass")))
        for number in (frames - 1, frames)
    )
    ends_file = last.search(content, max(len(content) - longest_frame_bytes, 0))
    return bool(ends_file) or not following.search(content)


def _uncounted_bytes(content: mmap.mmap) -> int | None:
    """What follows the last chunk of a WAV, AIFF, CAF or AU file. None for other formats."""
    if content[:4] == b".snd":
        end = int.from_bytes(content[4:8]) + int.from_bytes(content[8:12])
    elif content[:4] in _CHUNKED:
        end = _end_of_chunks(content)
    else:
        return None
    rest = len(content) - end
    if rest <= _STRAY_BYTES or content[end : end + 8].startswith(_TAGS):
        return 0
    return 0 if rest <= _PADDING_BYTES and not any(content[end:]) else rest


def _end_of_chunks(content: mmap.mmap) -> int:
    """The file's end, if its audio is missing or cut short: the decoder judges that."""
    kind, has_audio = content[:4], False
    at, header = _CHUNKED[kind]
    while at + header.size <= len(content):
        name, size = header.unpack_from(content, at)
        if kind == b"RF64" and name == b"data":
            size = int.from_bytes(content[28:36], "little")
        if (
            name == kind
            or not _CHUNK_NAME.fullmatch(name)
            or at + header.size + size > len(content)
        ):
            break
        has_audio |= name in (b"data", b"SSND") and size > 0
        at += header.size + size
        at += content[at : at + 1] == b"\0" and size % 2  # Some writers leave out the padding.
    return at if has_audio else len(content)
