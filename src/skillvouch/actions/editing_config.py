"""Changing a `skillvouch.toml` in place."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skillvouch.base import limits
from skillvouch.base.files import exclusive, read_regular
from skillvouch.base.settings_files import write_settings
from skillvouch.base.text import encoding_of


@contextmanager
def editing_config(path: str) -> Iterator[Any]:
    """The document, to change in place. The file keeps its comments, encoding and line endings."""
    import tomlkit

    with exclusive(path):
        data = read_regular(path, limits.SETTINGS_BYTES)[0] if os.path.lexists(path) else b""
        mark, encoding = encoding_of(data)
        text = data[len(mark) :].decode(encoding)
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        yield document
        written = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
        write_settings(path, mark + written.encode(encoding))
