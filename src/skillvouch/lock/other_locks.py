"""Origins from the `skills` CLI's `skills-lock.json`. Its hashes cover other bytes, and are ignored."""

import json
import os
import posixpath

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.lock.remote import remote_url
from skillvouch.units.kinds.skill import is_skill_file

FOREIGN_LOCK = "skills-lock.json"


def foreign_origins(root: str) -> dict[str, Origin]:
    """The origins in `skills-lock.json`, by skill name. A file of another shape gives none."""
    path = os.path.join(root, FOREIGN_LOCK)
    if not os.path.lexists(path):
        return {}
    try:
        document = json.loads(read_regular(path, limits.SETTINGS_BYTES)[0])
    except (OSError, ValueError, RecursionError) as error:
        raise SkillvouchError(
            f"{FOREIGN_LOCK} cannot be read, so no origins were taken from it: {error}."
        ) from None
    skills = document.get("skills") if isinstance(document, dict) else None
    rows = skills.items() if isinstance(skills, dict) else ()
    return {name: origin for name, row in rows if isinstance(row, dict) and (origin := _origin(row))}


def _origin(row: dict[str, object]) -> Origin | None:
    source, url, ref, kind, path = (
        value if isinstance(value := row.get(key), str) and value.isprintable() else ""
        for key in ("source", "sourceUrl", "ref", "sourceType", "skillPath")
    )
    if kind not in ("github", "gitlab", "git") or (kind != "github" and not url and ":" not in source):
        return None
    if is_skill_file(posixpath.basename(path)):
        path = posixpath.dirname(path) or "."
    try:
        return Origin(remote_url(url or source), ref, "", path if path == "." or is_safe_name(path) else "")
    except SkillvouchError:
        return None
