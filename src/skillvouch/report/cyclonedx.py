"""The inventory as a CycloneDX 1.6 bill of materials. The same locks give the same document."""

import json
import posixpath
import re
from urllib.parse import quote

from skillvouch.actions.inventory import Inventory, LockedUnit
from skillvouch.base.digests import digest_of
from skillvouch.base.paths import posix_name
from skillvouch.base.version import __version__
from skillvouch.lock.entry import Origin
from skillvouch.report.formats.json import inert

_Fields = dict[str, object]


def render(inventory: Inventory) -> str:
    tool = {"type": "application", "name": "skillvouch", "version": __version__}
    gaps = [{"name": "skillvouch:error", "value": gap.message} for gap in inventory.gaps]
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"tools": {"components": [tool]}, **({"properties": gaps} if gaps else {})},
        "components": list({_reference(unit): _component(unit) for unit in inventory.units}.values()),
        **({"compositions": [{"aggregate": "incomplete"}]} if gaps else {}),
    }
    return inert(json.dumps(document, indent=2))


def _reference(unit: LockedUnit) -> str:
    return digest_of(ascii((unit.project, unit.path)).encode())[-32:]


def _component(unit: LockedUnit) -> _Fields:
    properties = {
        "kind": unit.entry.kind,
        "project": unit.project,
        "path": unit.path,
        "digest": unit.entry.digest,
        "revision": unit.entry.revision,
        "approved_by": unit.approved_by,
    }
    location = posixpath.normpath(posixpath.join(posix_name(unit.project), unit.path))
    component: _Fields = {
        "bom-ref": _reference(unit),
        "type": "file" if unit.entry.traits.is_file else "library",
        "name": unit.name,
        "hashes": [{"alg": "SHA-256", "content": unit.entry.digest.removeprefix("sha256:")}],
        "evidence": {"occurrences": [{"location": location}]},
        "properties": [
            {"name": f"skillvouch:{key}", "value": text} for key, text in properties.items() if text
        ],
    }
    if unit.origin is None:
        return component
    upstream = _upstream(unit.origin.origin)
    if unit.origin.edited:
        return component | {"pedigree": {"ancestors": [{"type": "library", "name": unit.name, **upstream}]}}
    return component | upstream


def _upstream(origin: Origin) -> _Fields:
    reference = {"type": "vcs" if origin.commit else "distribution", "url": _uri(origin.url)}
    reference |= {"comment": f"Folder: {origin.path}"} if origin.path not in ("", ".") else {}
    return {**({"version": origin.commit} if origin.commit else {}), "externalReferences": [reference]}


def _uri(url: str) -> str:
    """The schema wants a URI, which git's `host:path` and a local path need not be."""
    if scp := re.fullmatch(r"((?:[\w.-]+@)?[\w.-]{2,}):(?!//)/?(.*)", url, re.ASCII):
        url = f"ssh://{scp[1]}/{scp[2]}"
    site = re.match(
        r"[a-z][a-z0-9+]*://(?:[\w.-]+@)?(?:[\w.-]*|\[[0-9a-f:]+\])(?::\d*)?(?=/|\Z)", url, re.ASCII
    )
    rest = url[site.end() :] if site else url
    escaped = quote(rest, safe="/?=&@:+%" if site else "/", errors="backslashreplace")
    return (site[0] if site else "") + re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", escaped)
