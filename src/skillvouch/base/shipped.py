"""Where the shipped `patterns/` folder is."""

import os

PACKAGE_DIR = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def patterns_dir() -> str:
    """The copy inside an installed wheel, or the repository's own in a checkout."""
    packaged = os.path.join(PACKAGE_DIR, "patterns")
    if os.path.isdir(packaged):
        return packaged
    return os.path.join(os.path.dirname(os.path.dirname(PACKAGE_DIR)), "patterns")
