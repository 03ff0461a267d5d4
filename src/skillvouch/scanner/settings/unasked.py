"""What a unit would run with no question asked."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from skillvouch.base.text import decode
from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.code.autorun import live_code
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.secrets import starred
from skillvouch.scanner.settings.meanings import settings_of, shown_value, subject, unpinned
from skillvouch.units.agent_files import agent_file, owner_of
from skillvouch.units.kinds.plugin import PLUGIN_MANIFESTS
from skillvouch.units.model import Snapshot
from skillvouch.units.settings import Settings, read_settings
from skillvouch.units.settings.model import RUNS_UNASKED, Unasked
from skillvouch.units.toml_files import with_commands

_PLUGIN_FILES = ("hooks.json", "mcp.json", ".lsp.json", *PLUGIN_MANIFESTS)


def unasked_in(snapshot: Snapshot) -> tuple[Unasked, ...]:
    traits, entry = snapshot.unit.traits, snapshot.entry or ""
    if traits.configures_agent:
        return tuple(_in_settings(entry, settings_of(snapshot)))
    if entry and snapshot.unit.is_toml:
        return tuple(_in_toml(snapshot, entry))
    rows = list(_in_markdown(entry, snapshot.files[entry].data)) if entry and traits.invocable else []
    for file, resource in snapshot.files.items() if not traits.is_file else ():
        if is_agents_settings(file) or (traits.is_bundle and file.lower().endswith(_PLUGIN_FILES)):
            rows += _in_settings(file, read_settings(file, resource.data))
    return tuple(rows)


@lru_cache(maxsize=256)
def is_agents_settings(file: str) -> bool:
    """Whether an agent that is started in a unit's folder takes this file of the unit for its settings."""
    row = agent_file(file)
    return bool(row and row.kind == "settings" and not owner_of(file))


def _in_settings(file: str, settings: Settings) -> Iterator[Unasked]:
    if settings.error:
        yield Unasked("unknown", "not read", settings.error.message, file, settings.error.line)
    for fact in settings.facts:
        if fact.kind in RUNS_UNASKED:
            yield Unasked(fact.kind, subject(fact), shown_value(fact), file, fact.line, unpinned(fact))


def _in_toml(snapshot: Snapshot, entry: str) -> Iterator[Unasked]:
    """A subagent may have servers and hooks as settings do, and a command has load-time shell."""
    if snapshot.unit.kind == "subagent":
        yield from _in_settings(entry, read_settings(snapshot.unit.loaded_as, snapshot.files[entry].data))
        return
    for commands in with_commands(snapshot._replace(references=())).references:
        yield from (row._replace(file=entry) for row in _in_markdown(commands.own_name, commands.file.data))


def _in_markdown(file: str, data: bytes) -> Iterator[Unasked]:
    document = Document(file, decode(data), entry=data)
    # The scan has reported a file that is past a limit.
    with suppress(OverLimit):
        for snippet in live_code(document, Budget()) if document.kind == "prose" else ():
            kind, name = ("hook", "frontmatter") if snippet.start < document.body else ("shell", "on loading")
            line = document.text.count("\n", 0, snippet.start) + 1
            yield Unasked(kind, name, " ".join(starred(snippet.source.text).split()), file, line)
