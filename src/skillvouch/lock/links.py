"""Disks on which no link can be made, as on Windows without Developer Mode."""

import os

from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors


def can_link(folder: str) -> bool:
    """Probed in `folder`, or in the nearest one above it that exists."""
    import tempfile

    try:
        with tempfile.TemporaryDirectory(dir=next(filter(os.path.isdir, ancestors(folder)))) as probe:
            os.symlink("target", os.path.join(probe, "link"))
            return os.path.islink(os.path.join(probe, "link"))
    except (OSError, NotImplementedError):
        return False


def is_placeholder(path: str, target: str) -> bool:
    """Whether git, unable to make a link to `target`, wrote a file that holds its text instead."""
    text = os.fsencode(target)
    try:
        return read_regular(path, len(text), follow=False)[0] == text
    except OSError:
        return False
