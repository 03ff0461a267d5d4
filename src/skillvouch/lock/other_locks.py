"""Origins from the locks of `skills` and `gh skill`. Their hashes cover other bytes, and are ignored."""

import json
import os
import posixpath
import re

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular
from skillvouch.base.userdirs import home
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.lock.urls import host_of, remote_url, without_credentials
from skillvouch.units.kinds.skill import is_skill_file

FOREIGN_LOCK = "skills-lock.json"
_USERS_LOCK = ".skill-lock.json"


def foreign_origins(root: str) -> dict[str, Origin]:
    """The origins of skills under `root`, by name. The user's own lock speaks only for the home directory."""
    paths = [os.path.join(root, FOREIGN_LOCK)]
    if root == home():
        paths.append(os.path.join(root, ".agents", _USERS_LOCK))
        if os.path.isabs(state := os.environ.get("XDG_STATE_HOME", "")):
            paths.append(os.path.join(state, "skills", _USERS_LOCK))
    return {name: origin for path in paths for name, origin in _origins_in(path).items()}


def _origins_in(path: str) -> dict[str, Origin]:
    """A file of another shape gives none."""
    if not os.path.lexists(path):
        return {}
    try:
        document = json.loads(read_regular(path, limits.SETTINGS_BYTES)[0])
    except (OSError, ValueError, RecursionError) as error:
        raise SkillvouchError(
            f"{os.path.basename(path)} cannot be read, so no origins were taken from it: {error}."
        ) from None
    skills = document.get("skills") if isinstance(document, dict) else None
    rows = skills.items() if isinstance(skills, dict) else ()
    return {name: origin for name, row in rows if isinstance(row, dict) and (origin := _origin(name, row))}


def _origin(name: str, row: dict[str, object]) -> Origin | None:
    source, url, ref, pinned, kind, path = (
        value if isinstance(value := row.get(key), str) and value.isprintable() else ""
        for key in ("source", "sourceUrl", "ref", "pinnedRef", "sourceType", "skillPath")
    )
    if kind == "well-known" and host_of(url) and is_safe_name(name):
        # It may be the URL of the skill's own file, beside the index.
        site = re.sub(r"(/\.well-known/(?:agent-)?skills)/.*", r"\1/index.json", url)
        return Origin(without_credentials(site), path=name)
    if kind not in ("github", "gitlab", "git") or (kind != "github" and not url and ":" not in source):
        return None
    if is_skill_file(posixpath.basename(path)):
        path = posixpath.dirname(path) or "."
    try:
        url = without_credentials(remote_url(url or source))
        return Origin(url, ref or pinned, "", path if path == "." or is_safe_name(path) else "")
    except SkillvouchError:
        return None
