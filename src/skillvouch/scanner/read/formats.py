"""What a file is, judged by its bytes, and the text that can be read from it."""

import re
from typing import Literal

from skillvouch.base.text import decode, encoding_of

FileFormat = Literal["text", "media", "executable", "bytecode", "binary"]

_MEDIA = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....(?:WEBP|WAVE|AVI )"
    rb"|BM....\0\0\0\0|II\*\0|MM\0\*|\0\0[\x01\x02]\0[^\0]\0|icns|8BPS"
    rb"|....ftyp|\x1aE\xdf\xa3|OggS|fLaC|ID3[\x02-\x04]|\xff[\xf2\xf3\xfb]|MThd|glTF|%PDF-"
    rb"|wOF[F2]|OTTO|ttcf|true\0|\x00\x01\0\0\0|.{34}LP",
    re.DOTALL,
)
_EXECUTABLE = re.compile(
    rb"\x7fELF|MZ|\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|!<arch>\n"
)
_BYTECODE = re.compile(rb".[\x0b-\x0f\xf3]\r\n[\0-\x03]\0\0\0|\x03\xf3\r\n", re.DOTALL)
_NOT_CONTROL = bytes([*range(7, 14), 27, *range(32, 256)])
_CONTROL_SHARE = 0.02
_STRAY_BYTES = 8
_STRINGS = bytes(1 if byte in b"\t\n\r" or 32 <= byte < 127 else 0 for byte in range(256))
_STRING_BYTES = 20
_LEGACY_ENCODINGS = ("cp1252", "cp1251", "gb18030", "cp932", "cp949")


def format_of(data: bytes) -> FileFormat:
    controls = data.translate(None, _NOT_CONTROL)
    if _BYTECODE.match(data):
        return "bytecode"
    if _EXECUTABLE.match(data) and (controls or not data.startswith(b"MZ")):
        return "executable"
    if _MEDIA.match(data) and (controls or data.startswith(b"%PDF-") or not _is_utf8(data)):
        return "media"
    if encoding_of(data)[0] or len(controls) - controls.count(0) <= len(data) * _CONTROL_SHARE + _STRAY_BYTES:
        return "text"
    return "binary"


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def texts_of(data: bytes) -> list[str]:
    """A text file in each encoding that a reader might take it for, the likeliest first."""
    text = decode(data)
    if encoding_of(data)[1] != "utf-8":
        # A false byte order mark would turn plain text into noise.
        return [text, *filter(None, [strings_of(data, wide=False)])]
    even, odd = (data[0::2].count(0), data[1::2].count(0)) if b"\0" in data else (0, 0)
    if max(even, odd) > 8 * min(even, odd) + len(data) // 64 + 2:
        return [data.decode("utf-16-be" if even > odd else "utf-16-le", "replace"), text]
    if "\ufffd" not in text or _is_utf8(data):
        return [text]
    return [text, *(data.decode(encoding, "replace") for encoding in _LEGACY_ENCODINGS)]


def strings_of(data: bytes, wide: bool = True) -> str:
    """The runs of readable text in binary data, one to a paragraph."""
    runs = _runs(data)
    if wide and b"e\0" in data:
        runs += _runs(data[0::2]) + _runs(data[1::2])
    return b"\n\n".join(runs).decode("utf-8", "replace")


def _runs(data: bytes) -> list[bytes]:
    classes = data.translate(_STRINGS) + b"\0"
    runs, end = [], 0
    while (start := classes.find(b"\1" * _STRING_BYTES, end)) >= 0:
        end = classes.find(b"\0", start)
        runs.append(data[start:end])
    return runs
