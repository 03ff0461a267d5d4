"""Which tools a skill needs, with the file and line that show it. When in doubt, it needs them."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import pyromark

from skillvouch.base.results import LEGS, Capability, Leg
from skillvouch.base.text import decode
from skillvouch.trifecta.declared import LIST_ENTRIES, names_in
from skillvouch.trifecta.indicators import Indicators, Need, load_indicators
from skillvouch.trifecta.legs import EXTERNAL, PRIVATE, UNTRUSTED, union
from skillvouch.trifecta.registry import Registry
from skillvouch.units.describe import describe
from skillvouch.units.frontmatter import parse_frontmatter
from skillvouch.units.model import Resource, Snapshot
from skillvouch.units.scripts import is_script

LEGS_OF: dict[Need, tuple[Leg, ...]] = {
    "files": (PRIVATE,),
    "shell": (PRIVATE, EXTERNAL),
    "web": (UNTRUSTED, EXTERNAL),
    "send": (EXTERNAL,),
    "unknown": LEGS,
}

_SHOWN_PER_NEED = 3
_TEXT_BYTES = 512 * 1024
_EXCERPT_CHARS = 100
_PAPERWORK = re.compile(r"(?:licen[cs]e|notice|copying)(?:\.(?:txt|md))?|agents/openai\.yaml", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://[^\s`)>]+")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+\.)\s")
_PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst")


class Evidence(NamedTuple):
    need: Need
    file: str
    line: int
    what: str
    excerpt: str = ""

    @property
    def legs(self) -> tuple[Leg, ...]:
        return LEGS_OF[self.need]


def legs_used(evidence: Iterable[Evidence]) -> tuple[Leg, ...]:
    return union(*(each.legs for each in evidence))


def gather(
    snapshot: Snapshot, registry: Registry, capabilities: Iterable[Capability] = ()
) -> tuple[Evidence, ...]:
    """The first few pieces of evidence for each need. What code does is known from its `capabilities`."""
    found: dict[Need, dict[tuple[str, int], Evidence]] = {need: {} for need in LEGS_OF}
    wanted = set(LEGS_OF)
    requests = (
        Evidence("web", file, line, "makes a network request", detail)
        for name, file, line, detail in capabilities
        if name == "network"
    )
    for each in chain(_all_evidence(snapshot, registry, wanted), requests):
        if each.need in wanted:
            found[each.need].setdefault((each.file, each.line), each)
        if len(found[each.need]) == _SHOWN_PER_NEED:
            wanted.discard(each.need)
    evidence = [each for places in found.values() for each in places.values()]
    return tuple(sorted(evidence, key=lambda each: (each.file != snapshot.entry, each.file, each.line)))


def _all_evidence(snapshot: Snapshot, registry: Registry, wanted: set[Need]) -> Iterator[Evidence]:
    """`wanted` shrinks as the caller reads on, which spares the search for what it has enough of."""
    indicators, entry = load_indicators(), snapshot.entry or ""
    if not snapshot.complete or entry not in snapshot.files:
        yield Evidence("unknown", entry, 1, "could not be read in full")
        return
    yield from _declared_needs(snapshot, registry)
    if snapshot.unit.nested:
        yield Evidence("unknown", entry, 1, "holds other skills, which the fence would bind too")
    budget = _TEXT_BYTES
    seen: set[Need] = set()
    for name in (entry, *(name for name in snapshot.files if name != entry)):
        resource = snapshot.files[name]
        if name != entry and _PAPERWORK.fullmatch(name):
            continue
        is_program = name != entry and _is_program(name, resource)
        # Once a shell and the web are both known, more prose would change nothing.
        is_prose = name == entry or (name.lower().endswith(_PROSE_SUFFIXES) and not {"shell", "web"} <= seen)
        if is_prose:
            budget -= len(resource.data)
            if budget < 0:
                yield Evidence("unknown", name, 1, "has more text than is searched")
            else:
                text = decode(resource.data).replace("\r\n", "\n").replace("\r", "\n")
                found = list(_in_text(name, text, indicators, wanted))
                seen.update(each.need for each in found)
                yield from found
        if is_program:
            yield Evidence("shell", name, 1, "ships a script")
        elif name != entry:
            yield Evidence("files", name, 1, "ships a file for the agent to read")


def _is_program(name: str, resource: Resource) -> bool:
    if name.lower().endswith(_PROSE_SUFFIXES):
        return False
    return (
        is_script(name, resource)
        or name.lower().endswith((".jar", ".exe"))
        or name.startswith(("scripts/", "bin/"))
        or (resource.executable and not posixpath.splitext(name)[1])
    )


def _declared_needs(snapshot: Snapshot, registry: Registry) -> Iterator[Evidence]:
    """`allowed-tools` restricts nothing, but it does say what the author expects to be called."""
    frontmatter, entry = describe(snapshot), snapshot.entry or ""
    text = decode(snapshot.files[entry].data)
    offsets = {scalar.value: scalar.start for scalar in frontmatter.scalars if not scalar.keys}
    lines = {
        key: text.count("\n", 0, offsets.get(key, 0)) + 1
        for key in ("allowed-tools", "hooks", "shell", "agent", "tools")
    }
    for key in ("allowed-tools", "tools"):
        spellings = names_in(frontmatter.loose.get(key))
        if len(spellings) > LIST_ENTRIES:
            yield Evidence("unknown", entry, lines[key], f"has too long a list in `{key}`")
        for spelling in spellings[:LIST_ENTRIES]:
            tool = registry.lookup(spelling)
            needs: list[Need] = ["files"] if PRIVATE in tool.legs or "Edit" in tool.name else []
            needs += ["web"] if UNTRUSTED in tool.legs else ["send"] if EXTERNAL in tool.legs else []
            if registry.lookup(spelling.partition("(")[0]).kind == "shell":
                needs = ["shell"]
            elif tool.kind != "plain":
                needs = ["unknown"]
            for need in needs:
                yield Evidence(need, entry, lines[key], f"lists {tool.name} in `{key}`")
    for key in ("hooks", "shell"):
        if key in frontmatter.loose:
            yield Evidence("shell", entry, lines[key], f"sets `{key}`, so it runs commands")
    if "agent" in frontmatter.loose:
        yield Evidence("unknown", entry, lines["agent"], "runs in a subagent with its own instructions")


def _in_text(name: str, text: str, indicators: Indicators, wanted: set[Need]) -> Iterator[Evidence]:
    lines = text.split("\n")

    def at(need: Need, index: int, what: str) -> Evidence:
        return Evidence(need, name, index + 1, what, lines[index].strip()[:_EXCERPT_CHARS])

    prose_lines = _without_inert_fields(text, indicators)
    blocks = []
    for language, first, last in _code_blocks(text):
        if language not in indicators.prose_languages:
            prose_lines[first : last + 1] = [""] * (last + 1 - first)
            lead = next((line for line in reversed(lines[max(first - 2, 0) : first]) if line.strip()), "")
            if indicators.is_run(language, lead, lines[first + 1 : last]):
                blocks.append(at("shell", min(first + 1, last), "has a block of commands to run"))
            else:
                blocks.append(at("files", first, "has sample code, which is applied by editing files"))
    # Emphasis must not part the words of a phrase.
    whole_prose = "\n".join(prose_lines).replace("**", "")
    prose = indicators.without_disclaimers(whole_prose)
    views = {
        "text": text,
        "prose": prose,
        "uncited": _uncited(prose, indicators),
        "unlinked": _ADDRESS.sub("https", prose),
    }
    for indicator in indicators.indicators:
        searched = views.get(indicator.where, "") if indicator.need in wanted else ""
        if (offset := indicator.find(searched)) is not None:
            yield at(indicator.need, searched.count("\n", 0, offset), indicator.what)
    yield from blocks
    if "unknown" in wanted and (offset := indicators.find_foreign(whole_prose)) is not None:
        yield at(
            "unknown", whole_prose.count("\n", 0, offset), "is not in English, so its needs cannot be told"
        )


def _without_inert_fields(text: str, indicators: Indicators) -> list[str]:
    """The file's lines, with those of frontmatter such as `homepage` left empty."""
    lines = text.split("\n")
    inert = False
    for index in range(text.count("\n", 0, parse_frontmatter(text).end)):
        key, colon, _ = lines[index].partition(":")
        if colon and (not key.startswith((" ", "-")) or key.strip() in indicators.inert_keys):
            inert = key in indicators.inert_keys
        if inert or key.strip() in indicators.inert_keys:
            lines[index] = ""
    return lines


def _uncited(prose: str, indicators: Indicators) -> str:
    """The prose, with the list items under a heading such as "References" left empty."""
    lines = prose.split("\n")
    citing = False
    for index, line in enumerate(lines):
        if line.startswith("#"):
            citing = line.lstrip("# .0123456789").strip().lower() in indicators.citation_headings
        elif citing and _LIST_ITEM.match(line):
            lines[index] = ""
    return "\n".join(lines)


def _code_blocks(text: str) -> Iterator[tuple[str, int, int]]:
    """The language of each fenced block, and the indexes of its first and last lines."""
    if "```" not in text and "~~~" not in text:
        return
    data = text.encode()
    line = position = 0
    for event, span in pyromark.events_with_range(text):
        match event:
            case {"Start": {"CodeBlock": {"Fenced": str(info)}}}:
                line += data.count(b"\n", position, span["start"])
                position = span["start"]
                language = re.split(r"[\s,:{]", info.strip().lower())[0]
                yield language, line, line + data.count(b"\n", position, span["end"] - 1)
