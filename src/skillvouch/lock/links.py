"""Disks on which no link can be made, as on Windows without Developer Mode."""

import os
import tempfile

from skillvouch.base.paths import ancestors


def can_link(folder: str) -> bool:
    """Probed in `folder`, or in the nearest one above it that exists."""
    try:
        with tempfile.TemporaryDirectory(dir=next(filter(os.path.isdir, ancestors(folder)))) as probe:
            os.symlink("target", os.path.join(probe, "link"))
            return os.path.islink(os.path.join(probe, "link"))
    except (OSError, NotImplementedError):
        return False
