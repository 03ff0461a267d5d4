"""The other ways in which shells and tools on Windows spell a path or a variable."""

import re
from collections.abc import Mapping

_DEVICE = re.compile(r"[\\/]{2}[?.][\\/](?=[A-Za-z]:)")
# Git Bash, Cygwin and WSL.
_DRIVE_AS_FOLDER = re.compile(r"/(?:cygdrive/|mnt/)?([A-Za-z])(?:/|\Z)")
_DRIVE_AS_SHARE = re.compile(r"(?i)[\\/]{2}(?:localhost|127\.0\.0\.1)[\\/]([a-z])\$(?:[\\/]|\Z)")
# As in a `file:` URL.
_SLASH_BEFORE_DRIVE = re.compile(r"/(?=[A-Za-z]:)")
_PROVIDER = re.compile(r"(?i)(?:Microsoft\.PowerShell\.Core\\)?FileSystem::")
# A file's content is also its stream `::$DATA`, and a folder is its `::$INDEX_ALLOCATION`.
_MAIN_STREAM = re.compile(r"(?i):(?:\$I30)?:(?:\$|\$\{)(?:DATA|INDEX_ALLOCATION)\}?")
_VARIABLE = re.compile(r"(?i)\$\{(?:env:)?([\w()]+)\}|\$(?:env:)?(\w+)|%([\w()]+)%")


def spellings(name: str, temporary_folder: str = "") -> list[str]:
    """The paths that `name` may stand for. `/c/x` is `C:/x` to Git Bash, and itself to PowerShell."""
    name = _MAIN_STREAM.sub("", name)
    for prefix in (_PROVIDER, _DEVICE, _SLASH_BEFORE_DRIVE):
        if found := prefix.match(name):
            name = name[found.end() :]
    if drive := _DRIVE_AS_SHARE.match(name):
        return [f"{drive[1].upper()}:/{name[drive.end() :]}"]
    if drive := _DRIVE_AS_FOLDER.match(name):
        return [name, f"{drive[1].upper()}:/{name[drive.end() :]}"]
    if temporary_folder and f"{name}/".startswith("/tmp/"):
        return [name, temporary_folder + name.removeprefix("/tmp")]
    return [name]


def expand_variables(text: str, variables: Mapping[str, str]) -> str:
    """Those of Git Bash, PowerShell and cmd, in any letter case. An unknown one is left as `${NAME}`."""
    known = {name.upper(): value for name, value in variables.items()}
    if "USERPROFILE" in known:
        known.setdefault("HOME", known["USERPROFILE"])

    def value(use: re.Match[str]) -> str:
        name = use[1] or use[2] or use[3]
        return known.get(name.upper(), f"${{{name}}}")

    return _VARIABLE.sub(value, text)
