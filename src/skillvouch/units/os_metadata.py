"""Files that operating systems drop into folders. They are told by content: a name proves nothing."""

_MOST_BYTES = 4 * 1024 * 1024
_MAGIC = {".ds_store": b"\0\0\0\1Bud1", "thumbs.db": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"}
_NAMES = frozenset({*_MAGIC, "desktop.ini"})
_APPLE_DOUBLE = b"\0\5\x16\7"
_APPLE_FILLER = (b"Mac OS X", b"This resource fork intentionally left blank")
# The right first bytes are cheap to copy, so the rest must hold nothing that a model or a shell would act on.
_SENTENCE = rb"(?:[A-Za-z]{2,20}[,.]?\s{1,8}){3}[A-Za-z]{2}"
_COMMAND = rb"\b(?:curl|wget|bash|eval|python3?|powershell)[\s$<]|[\n;`][\w./$=-]{2,200}[\t $<>|][\t -~]{6}"
_INI_KEYS = r"Icon\w+|FolderType|Mode|Vid|Logo|ConfirmFileOp|LocalizedResourceName"
_INI_LINE = rf"\[[.\w]+\]|(?:{_INI_KEYS})=[^|;&$`\t]{{0,200}}"


def may_be_os_metadata(name: str) -> bool:
    """`name` is the file's own, without its folder."""
    return name.startswith("._") or name.lower() in _NAMES


def is_os_metadata(name: str, data: bytes) -> bool:
    if not may_be_os_metadata(name) or len(data) > _MOST_BYTES:
        return False
    import re

    from skillvouch.base.text import decode

    if name.lower() == "desktop.ini":
        lines = [line.strip() for line in decode(data).splitlines() if line.strip()]
        return bool(lines) and all(re.fullmatch(_INI_LINE, line) and line.count(" ") < 3 for line in lines)
    for filler in _APPLE_FILLER:
        data = data.replace(filler, b"")
    has_magic = data.startswith(_MAGIC.get(name.lower(), _APPLE_DOUBLE))
    return has_magic and not re.search(_SENTENCE + b"|" + _COMMAND, data)
