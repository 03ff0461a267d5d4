"""Verdicts on the text that an agent loads unasked, and whether each keeps a prompt from the model."""

from collections.abc import Callable, Iterable, Iterator

from skillvouch.agents.locations import Loadable
from skillvouch.base import limits
from skillvouch.base.errors import ConfigError, LockError
from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors, is_within, posix_name
from skillvouch.base.results import Finding
from skillvouch.pipeline.installed.verdicts import InstalledUnits, JudgedUnit
from skillvouch.trust.instructions import is_waived_in, stops_prompt
from skillvouch.trust.verdict import Verdict
from skillvouch.units.agent_files import agent_file
from skillvouch.units.kinds.plugin import holds_plugin
from skillvouch.units.kinds.skill import holds_skill


def judge_instructions(
    agent: str, entries: Iterable[Loadable], units: InstalledUnits, prompt: str | None = None
) -> list[tuple[JudgedUnit, bool]]:
    """Each unit once, with whether it stops. A command does if `prompt` may come from it, or is None."""
    found: dict[str, tuple[JudgedUnit, bool]] = {}
    for judged, stops in _each(agent, entries, units, prompt):
        if stops or judged.verdict.unit.location not in found:
            found[judged.verdict.unit.location] = judged, stops
    return list(found.values())


def _each(
    agent: str, entries: Iterable[Loadable], units: InstalledUnits, prompt: str | None
) -> Iterator[tuple[JudgedUnit, bool]]:
    for entry in entries:
        # An extension's command is judged with the whole extension, which may be slow.
        if entry.location.plugin and not _is_used(entry, None, prompt):
            continue
        try:
            found = units(entry, must_exist=True)
        except (LockError, ConfigError):
            # They need no lock, so a broken one must not stop every prompt.
            found = units.despite_errors(entry)
        for judged in found:
            if entry.kind == "command":
                yield judged, judged.verdict.refused and _is_used(entry, judged.text, prompt)
            else:
                stops = stops_prompt(judged.verdict, _reaches_model(agent, judged))
                yield judged, stops and not is_waived_in(judged.verdict, _units_around(judged, units))


def _units_around(judged: JudgedUnit, units: InstalledUnits) -> Iterator[Verdict]:
    """Of the skills and plugins that hold the file. Commands know it as theirs, and so do waivers."""
    root = judged.project.root
    for folder in ancestors(judged.verdict.unit.location)[1:]:
        if folder != root and is_within(folder, root) and (holds_skill(folder) or holds_plugin(folder)):
            around = units.despite_errors(Loadable("skill", folder, "", judged.entry.location))
            yield from (each.verdict for each in around)


def _is_used(command: Loadable, text: bytes | None, prompt: str | None) -> bool:
    if prompt is None or prompt.split()[:1] == [f"/{command.name}"]:
        return True
    from skillvouch.units.toml_files import expands_to

    try:
        return expands_to(text or read_regular(command.path, limits.FILE_BYTES)[0], prompt)
    except OSError:
        return True


def _reaches_model(agent: str, judged: JudgedUnit) -> Callable[[Finding], bool]:
    unit, row = judged.verdict.unit, agent_file(posix_name(judged.entry.path))
    if not unit.traits.configures_agent:
        follows_imports = row is None or agent in row.imports
        return lambda found: follows_imports or found.file == judged.file

    def in_settings(found: Finding) -> bool:
        if found.file != judged.file:
            return found.file not in judged.verdict.results.current.resources
        from skillvouch.base.text import decode
        from skillvouch.units.settings import read_settings

        text, facts = decode(judged.text or b""), read_settings(unit.loaded_as, judged.text or b"").facts
        texts = (fact for fact in facts if fact.kind == "instructions")
        return any(fact.line <= found.line <= text.count("\n", 0, fact.end) + 1 for fact in texts)

    return in_settings
