"""Whether a video file is whole. FFmpeg plays what is left of one that is cut short."""

from pathlib import Path
from typing import BinaryIO

_ASF, _ASF_FILE_PROPERTIES = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("a1dcab8c47a9cf11")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67\x01"  # its identifier, and the mark of a size in 7 bytes
_MPEG_PACK = b"\0\0\1\xba"


def is_cut_short(path: Path) -> bool:
    """By the lengths that the container states. Its count of frames is often only an estimate."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(4096)
        if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
            return _end_of_boxes(file, size) > size
        if head.startswith(_MPEG_PACK):
            return _end_of_packets(file) > size
    if head.startswith(b"RIFF"):
        return size < int.from_bytes(head[4:8], "little") < 2**32 - 1
    if head.startswith(_ASF):
        return size < int.from_bytes(head.partition(_ASF_FILE_PROPERTIES)[2][32:40], "little")
    for packet, sync in ((188, 0), (192, 4)):  # a transport stream, without and with time codes
        if head[sync::packet][:4] == b"GGGG":
            return size % packet != 0
    return size < int.from_bytes(head[:128].partition(_MATROSKA_SEGMENT)[2][:7]) < 2**56 - 1


def _end_of_boxes(file: BinaryIO, size: int) -> int:
    """An MP4 or MOV is a chain of boxes, each of which starts with its length and its name."""
    end = 0
    while end < size:
        file.seek(end)
        head = file.read(16)
        length = int.from_bytes(head[8:16] if head[:4] == b"\0\0\0\1" else head[:4])
        if length < 8 or not head[4:8].isalnum():  # it runs to the end, or is a phone's trailer
            return size
        end += length
    return end


def _end_of_packets(file: BinaryIO) -> int:
    """An MPEG program stream is a chain of packets, each led by 00 00 01 and its kind."""
    end = file.seek(0)
    while (head := file.read(14).ljust(14, b"\0")).startswith(b"\0\0\1") and head[3] >= 0xBA:
        if head.startswith(_MPEG_PACK):  # of a fixed length: MPEG-2's, or MPEG-1's
            end += 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12
        else:
            end += 6 + int.from_bytes(head[4:6])
        file.seek(end)
    return end
