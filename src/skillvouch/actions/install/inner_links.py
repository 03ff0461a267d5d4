"""The links in a fetched skill: which stay links, and which become copies."""

import os
import posixpath

from skillvouch.base.paths import is_under, is_within, key_of, prefixes
from skillvouch.units.model import Snapshot


def self_contained(snapshot: Snapshot) -> Snapshot:
    """Turn links that leave the skill into copies: once installed, they would reach our files."""
    inner = {name: target for name, target in snapshot.links.items() if _stays_inside(snapshot, name)}
    return snapshot._replace(links=inner)


def without_links(snapshot: Snapshot) -> Snapshot:
    """With a copy in place of each link. A link to a file has its bytes among the files already."""
    files = dict(snapshot.files)
    for link in snapshot.links:
        target = key_of(snapshot.unit.location, os.path.realpath(os.path.join(snapshot.unit.location, link)))
        if link not in files and not is_under(link, target):
            files |= {
                link + n[len(target) :]: file for n, file in snapshot.files.items() if is_under(n, target)
            }
    return snapshot._replace(files=dict(sorted(files.items())), links={})


def _stays_inside(snapshot: Snapshot, name: str) -> bool:
    target = snapshot.links[name]
    written = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    reached = os.path.realpath(os.path.join(snapshot.unit.location, name))
    behind_link = any(folder in snapshot.links for folder in prefixes(name)[:-1])
    leaves = (
        os.path.isabs(target)
        or written.split("/")[0] == ".."
        or not is_within(reached, snapshot.unit.location)
    )
    return not (leaves or behind_link)
