"""What a unit says about itself."""

import json

from skillvouch.base.text import decode
from skillvouch.units.frontmatter import Frontmatter, frontmatter_of
from skillvouch.units.model import Snapshot


def describe(snapshot: Snapshot) -> Frontmatter:
    """The entry file's frontmatter. A plugin's manifest stands in for one."""
    if snapshot.entry is None:
        return Frontmatter({}, {})
    data = snapshot.files[snapshot.entry].data
    if snapshot.unit.kind != "plugin":
        return frontmatter_of(data)
    try:
        manifest = json.loads(decode(data))
    except (ValueError, RecursionError):
        manifest = None
    return Frontmatter({}, manifest if isinstance(manifest, dict) else {})
