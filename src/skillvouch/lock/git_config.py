"""The user's and the system's git config, as it applies in a project, for use in a scratch repository."""

import os

from skillvouch.base.git import GitError, run_git

_NOT_THE_USERS = (b"local", b"worktree", b"command")


def users_git_config(folder: str, url: str, scratch: str) -> dict[str, str]:
    """The variables that make git, wherever it runs, follow each `includeIf` that matches `folder` or `url`.

    The repository's own config is left out, because a stranger's could name commands.
    """
    listing = ("config", "--list", "-z", "--show-scope", "--includes")
    try:
        fields = run_git("-C", folder, "-c", f"remote.skillvouch.url={url}", *listing).split(b"\0")
    except GitError:
        return {}  # If it is the user's config that is broken, the fetch says so.
    rows = [row for scope, row in zip(fields[::2], fields[1::2], strict=False) if scope not in _NOT_THE_USERS]
    if not any(row.startswith(b"includeif.") for row in rows):
        return {}
    path = os.path.join(scratch, "config")
    with open(path, "xb") as file:
        file.writelines(_as_written(row) for row in rows if not row.startswith((b"include.", b"includeif.")))
    return {"GIT_CONFIG_GLOBAL": path, "GIT_CONFIG_NOSYSTEM": "1"}


def _as_written(row: bytes) -> bytes:
    key, has_value, value = row.partition(b"\n")
    header, _, name = key.rpartition(b".")
    section, has_subsection, subsection = header.partition(b".")
    header = section + (b" " + _quoted(subsection) if has_subsection else b"")
    return b"[%s]\n%s%s\n" % (header, name, b" = " + _quoted(value) if has_value else b"")


def _quoted(text: bytes) -> bytes:
    return b'"%s"' % text.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
