"""Files that operating systems drop into folders. They are told by content: a name proves nothing."""

_MOST_BYTES = 4 * 1024 * 1024
_MAGIC = {".ds_store": b"\0\0\0\1Bud1", "thumbs.db": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"}
_APPLE_DOUBLE = b"\0\5\x16\7"
_APPLE_FILLER = (b"Mac OS X", b"This resource fork intentionally left blank")
_SENTENCE_OR_COMMAND = rb"(?:[!-~]{2,40} ){3}[!-~]{2}|\b(?:curl|wget|bash|eval|python3?|powershell) "
_INI_LINE = (
    r"\[[.\w]+\]|(?:Icon\w+|FolderType|Mode|Vid|Logo|ConfirmFileOp|LocalizedResourceName)=[^|;&$`]{0,200}"
)


def is_litter(name: str, data: bytes) -> bool:
    """`name` is the file's own, without its folder."""
    name = name.lower()
    magic = _APPLE_DOUBLE if name.startswith("._") else _MAGIC.get(name)
    if (magic is None and name != "desktop.ini") or len(data) > _MOST_BYTES:
        return False
    import re

    from skillvouch.discovery.text import decode

    if magic is None:
        lines = [line.strip() for line in decode(data).splitlines() if line.strip()]
        return bool(lines) and all(re.fullmatch(_INI_LINE, line) and line.count(" ") < 3 for line in lines)
    for filler in _APPLE_FILLER:
        data = data.replace(filler, b"")
    return data.startswith(magic) and not re.search(_SENTENCE_OR_COMMAND, data)
