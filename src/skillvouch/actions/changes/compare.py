"""Two versions of a unit compared: first what the change means, then the text."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from skillvouch.actions.changes.abilities import abilities
from skillvouch.actions.changes.history import History
from skillvouch.actions.changes.textdiff import is_undecodable_text, text_diff
from skillvouch.base.results import Finding, Line
from skillvouch.lock.entry import Entry
from skillvouch.lock.publisher import SIGNATURE_FILE, Publisher
from skillvouch.lock.sources import Sources, partial_clone_hint
from skillvouch.pipeline.judge import Judge
from skillvouch.scanner.capabilities.facts import SHELL_COMMANDS
from skillvouch.scanner.learned.attention import attention
from skillvouch.scanner.secrets import masked
from skillvouch.scanner.settings.meanings import secret_hider, settings_changes
from skillvouch.trust.verdict import Content
from skillvouch.units.model import Resource, Snapshot

_EXPOSURES = ("none", "advisory", "hard")


class Meaning(NamedTuple):
    """One consequence of a change, such as a new host or a weakened fence."""

    kind: str
    text: str


class FileChange(NamedTuple):
    file: str
    state: Literal["added", "removed", "changed"]
    diff: tuple[str, ...]
    moved_from: str = ""
    """For an added file: the removed one that its diff starts from."""


class Change(NamedTuple):
    path: str
    state: Literal["added", "removed", "changed"]
    meanings: tuple[Meaning, ...]
    files: tuple[FileChange, ...]
    attention: tuple[Line, ...] = ()
    """The new lines that are most worth reading."""
    history: History | None = None
    """For an update from a repository."""


class Reviewer:
    def __init__(self, judge: Judge, dropped: Iterable[str] = ()) -> None:
        """`dropped` names the units that will be asked about, though the judge's lock lacks them."""
        self._judge = judge
        self._sources = Sources(map(judge.project.location, {*(judge.lock or ()), *dropped} - {"."}))

    def between(self, locked: Entry | None, new: Snapshot) -> Change:
        """From the bytes that `locked` names, wherever they can be found, to `new`."""
        old = self.recovered(new, locked) if locked else Snapshot(new.unit, {}, {})
        return self._change(locked, old, new)

    def between_snapshots(self, old: Snapshot, new: Snapshot) -> Change:
        return self._change(Entry.of(old), old._replace(unit=new.unit), new)

    def _change(self, locked: Entry | None, old: Snapshot, new: Snapshot) -> Change:
        before, after = locked or Entry(new.unit.kind, {}), Entry.of(new)
        names = sorted({*before.resources, *before.links, *after.resources, *after.links})
        found = [change for name in names if (change := _file_change(name, before, after, old, new))]
        files = _with_moves(found, old, new)
        of_settings = tuple(map(Meaning._make, settings_changes(old, new)))
        if locked and not (new.files or new.links or new.problems):
            return Change(new.unit.path, "removed", of_settings, files)
        earlier, later = self._judge.results(old), self._judge.results(new)
        was, now = earlier.content, later.content
        findings = [*new_findings(was.findings, now.findings)]
        meanings = [*of_settings, *_new_capabilities(was, now)]
        meanings += [Meaning("finding", f"new finding: {finding}") for finding in findings]
        meanings += _meanings(old, new, was, now)
        # Skills nested in it are signed with it, and only one version of those is at hand.
        meanings += () if new.unit.nested else _signature_changes(earlier.publisher, later.publisher)
        meanings += [
            Meaning(
                "link",
                f"the link {link} changed: {before.via.get(link, 'none')} -> {after.via.get(link, 'none')}",
            )
            for link in sorted({*before.via, *after.via})
            if before.via.get(link) != after.via.get(link)
        ]
        if lost := [name for name in before.resources if name not in old.files]:
            text = f"locked bytes not found in git or the store, so shown as new: {', '.join(lost)}"
            hint = partial_clone_hint(new.unit, before)
            meanings.append(Meaning("unknown", f"{text}.{hint}" if hint else text))
        meanings += [
            Meaning("undecoded", f"changed text that could not be decoded, so its words are unknown: {name}")
            for name, file in new.files.items()
            if locked and file.digest != locked.resources.get(name) and is_undecodable_text(file.data)
        ]
        meanings = [Meaning(kind, masked(text)) for kind, text in meanings]
        lines = tuple(filter(_is_readable, attention(new, findings, since=old)))
        return Change(new.unit.path, "changed" if locked else "added", tuple(meanings), files, lines)

    def recovered(self, current: Snapshot, locked: Entry) -> Snapshot:
        """The version that `locked` names, without the files whose bytes are nowhere."""
        at_hand = {file.digest: file.data for file in current.files.values()}
        search = self._sources.search(current, locked, set(locked.resources.values()) - at_hand.keys())
        at_hand |= {digest: found.data for digest, found in search.found.items()}
        files = {
            name: Resource(at_hand[digest], digest, name in locked.executable)
            for name, digest in locked.resources.items()
            if digest in at_hand
        }
        return Snapshot(current.unit, files, dict(locked.links), left_out=current.left_out)


def _is_readable(line: Line) -> bool:
    """A publisher's signature changes with every update, and is base64 unless someone has put words in it."""
    return line.file != SIGNATURE_FILE or bool(re.search(r"\w \w", line.excerpt))


def _new_capabilities(was: Content, now: Content) -> Iterator[Meaning]:
    """A line that only moved adds none. That a new script or hook runs is said where it is named."""
    known = {("run-programs", SHELL_COMMANDS), *((each.name, each.detail) for each in was.capabilities)}
    for name, file, line, detail in now.capabilities:
        if (name, detail) not in known:
            known.add((name, detail))
            yield Meaning("capability", f"new capability: {name}: {detail} ({file}:{line})")


def new_findings(before: Iterable[Finding], after: Iterable[Finding]) -> Iterator[Finding]:
    """A finding that only moved is not new. A second copy of one is."""
    known = Counter((finding.fingerprint, finding.severity) for finding in before)
    for finding in after:
        known[finding.fingerprint, finding.severity] -= 1
        if known[finding.fingerprint, finding.severity] < 0:
            yield finding


def _meanings(old: Snapshot, new: Snapshot, was: Content, now: Content) -> Iterator[Meaning]:
    before, after = abilities(old), abilities(new)
    for kind, label, names in (
        ("host", "new host", after.hosts - before.hosts),
        ("executable", "new executable", _new_executables(old, new, after.executables - before.executables)),
        ("hook", "new hook, which runs unasked", after.hooks - before.hooks),
        ("pre-approved-tool", "new pre-approved tool", after.pre_approved - before.pre_approved),
        ("tool", "new tool", after.granted - before.granted),
        ("fence", "weakened fence, no longer denied", before.denied - after.denied),
    ):
        yield from (Meaning(kind, f"{label}: {name}") for name in sorted(names))
    if old.entry is None:
        return
    for name in sorted(after.executables & before.executables):
        if old.files[name].digest != new.files[name].digest:
            yield Meaning("script", f"changed script: {name}")
    if _EXPOSURES.index(now.trifecta.exposure) > _EXPOSURES.index(was.trifecta.exposure):
        yield Meaning(
            "fence",
            f"weakened fence: trifecta exposure was {was.trifecta.exposure}, is {now.trifecta.exposure}",
        )
    elif before.granted and not after.granted:
        yield Meaning("fence", "weakened fence: the tool list is gone, so every tool is inherited")
    if now.name != was.name:
        yield Meaning("name", f"new name: {now.name}")
    if now.description != was.description:
        yield Meaning("description", "changed description, which the model reads before any activation")


def _signature_changes(was: Publisher, now: Publisher) -> Iterator[Meaning]:
    if was.state != "unsigned" and now.state not in (was.state, "verified"):
        yield Meaning("publisher", f"publisher signature: was {was.state}, is {now.state}")
    elif was.signer and now.signer and was.signer != now.signer:
        yield Meaning("publisher", f"new publisher: {now.signer}, was {was.signer}")


def _new_executables(old: Snapshot, new: Snapshot, scripts: frozenset[str]) -> frozenset[str]:
    """New scripts, and old files that have gained the exec bit."""
    return scripts.union(
        name
        for name, file in new.files.items()
        if file.executable and name in old.files and not old.files[name].executable
    )


def _file_change(name: str, before: Entry, after: Entry, old: Snapshot, new: Snapshot) -> FileChange | None:
    lines = []
    if before.links.get(name) != after.links.get(name):
        lines += [
            f"{sign}link to {entry.links[name]}"
            for sign, entry in (("-", before), ("+", after))
            if name in entry.links
        ]
    if name in after.resources:
        lines += _mode_change(name in before.executable, name in after.executable)
    if before.resources.get(name) != after.resources.get(name):
        diff = text_diff(*(side.files[name].data if name in side.files else b"" for side in (old, new)))
        lines += map(secret_hider(old, new), diff)
    if not lines:
        return None
    was, now = (name in entry.resources or name in entry.links for entry in (before, after))
    return FileChange(name, "changed" if was and now else "added" if now else "removed", tuple(lines))


def _with_moves(changes: list[FileChange], old: Snapshot, new: Snapshot) -> tuple[FileChange, ...]:
    """A file that went to another folder shows only its edits. A renamed one has a new role, so shows all."""
    by_name = {change.file: change for change in changes}
    removed: dict[str, list[str]] = {}
    for name in sorted(old.files.keys() - new.files.keys() - old.links.keys()):
        removed.setdefault(posixpath.basename(name), []).append(name)
    for name in sorted(new.files.keys() - new.links.keys()):
        sources, file = removed.get(posixpath.basename(name)), new.files[name]
        if not (sources and name in by_name and by_name[name].state == "added"):
            continue
        source = next((each for each in sources if old.files[each].digest == file.digest), sources[0])
        was = old.files[source]
        edits = text_diff(was.data, file.data) if was.digest != file.digest else []
        if len(edits) < len(by_name[name].diff):
            sources.remove(source)
            diff = (
                f"moved from {source}",
                *_mode_change(was.executable, file.executable),
                *map(secret_hider(old, new), edits),
            )
            by_name[name] = FileChange(name, "added", diff, source)
            by_name[source] = FileChange(source, "removed", (f"moved to {name}",))
    return tuple(by_name.values())


def _mode_change(was_executable: bool, is_executable: bool) -> list[str]:
    if was_executable == is_executable:
        return []
    return ["mode: now executable" if is_executable else "mode: no longer executable"]
