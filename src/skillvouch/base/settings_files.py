"""Writing a lock or a config, which may be a link into the user's dotfiles."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import exclusive, read_regular, remove_stale_temporaries, write_atomic
from skillvouch.base.quick_typing import Any
from skillvouch.base.text import encoding_of


def write_settings(path: str, data: bytes) -> None:
    """Replace a lock or a config, through a link if the link can be trusted. Hold `exclusive(path)`."""
    target = os.path.realpath(path) if os.path.islink(path) else path
    if target != path and not _may_write_through(path, target):
        from shlex import quote

        raise SkillvouchError(
            f"{path} is a link to {target}. It may have come with the project, so nothing was written there.",
            f"To give the project a copy of its own: `rm {quote(path)} && cp {quote(target)} {quote(path)}`.",
        )
    remove_stale_temporaries(target)
    write_atomic(target, data)


@contextmanager
def editing_toml(path: str) -> Iterator[Any]:
    """A config's document, to change in place. Its comments, encoding and line endings are kept."""
    import tomlkit

    with exclusive(path):
        data = read_regular(path, limits.SETTINGS_BYTES)[0] if os.path.lexists(path) else b""
        mark, encoding = encoding_of(data)
        text = data[len(mark) :].decode(encoding)
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        yield document
        written = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
        write_settings(path, mark + written.encode(encoding))


def _may_write_through(link: str, target: str) -> bool:
    """A link that a stranger's repository brought must not aim a write at the user's other files."""
    from skillvouch.base.git import is_untracked
    from skillvouch.base.paths import is_within, names_git_folder
    from skillvouch.base.userdirs import config_dir, data_dir

    folder, name = os.path.split(link)
    if folder in (config_dir(), data_dir(), os.path.join(data_dir(), "local")):
        return True
    if os.path.splitext(target)[1] != os.path.splitext(name)[1]:
        return False
    if is_within(target, folder):
        return not names_git_folder(os.path.relpath(target, folder).replace(os.sep, "/"))
    return is_untracked(link)
