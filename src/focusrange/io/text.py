"""Text that users type or save, however it is encoded."""

import re
from pathlib import Path

import charset_normalizer

from focusrange.errors import InputError

MAX_TEXT_BYTES = 4_000_000


def read_text(path: str | Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with plain line ends."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > most_bytes:
        raise InputError(f"{path} is over {most_bytes // 10**6} MB. Is it the right file?")
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    )
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text or CSV.")
    return re.sub("\r\n?", "\n", str(text)).removesuffix("\n") + "\n"
