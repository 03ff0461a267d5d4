"""What a unit says about itself."""

import json

from skillvouch.base.text import decode
from skillvouch.units.frontmatter import Frontmatter, frontmatter_of
from skillvouch.units.model import Snapshot


def describe(snapshot: Snapshot) -> Frontmatter:
    """The entry file's frontmatter. A plugin's manifest stands in for one."""
    metadata = snapshot.unit.traits.metadata
    if snapshot.entry is None or metadata == "none":
        return Frontmatter({}, {})
    data = snapshot.files[snapshot.entry].data
    if snapshot.unit.is_toml:
        from skillvouch.units.toml_files import fields_of

        fields = fields_of(data)
        listed = {key: fields[key] for key in ("name", "description") if isinstance(fields.get(key), str)}
        return Frontmatter({}, listed, body=len(data) + 1)
    if metadata == "frontmatter":
        return frontmatter_of(data)
    try:
        manifest = json.loads(decode(data))
    except (ValueError, RecursionError):
        manifest = None
    return Frontmatter({}, manifest if isinstance(manifest, dict) else {})
