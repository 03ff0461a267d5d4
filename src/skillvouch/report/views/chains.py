"""What `chain` and the `audit` commands print."""

import textwrap
from collections.abc import Sequence

from skillvouch.actions.audit import Replayed
from skillvouch.base.audit import log
from skillvouch.base.audit.verify import VerifiedLog
from skillvouch.base.printable import plural, visible
from skillvouch.base.tables import suggestion
from skillvouch.report.style import paint
from skillvouch.report.views import View
from skillvouch.trifecta.chain import ChainResult
from skillvouch.trifecta.legs import KEY, WORDS, in_words, letters
from skillvouch.trifecta.registry import Registry

_WIDTH = 100


def chain_text(result: ChainResult, registry: Registry) -> str:
    lines = [f"{WORDS[leg]}: {', '.join(tools)}" for leg, tools in result.offending.items()]
    lines += [f"held out: {tool} ({reason})" for tool, reason in result.held_out.items()]
    unknown = [tool for tool in result.unknown if tool not in result.held_out]
    known = [row.name for row in registry.rows]
    lines += [
        f"unknown: {tool} is not in the registry, so it holds all three{suggestion(tool, known)}"
        for tool in unknown
    ]
    lines = [f"  {visible(line)}" for line in lines]
    if not result.offending:
        held = f"only {in_words(result.legs)}" if result.legs else "no leg"
        return "\n".join([paint(f"Allowed: the tools that were counted hold {held}.", "ok"), *lines])
    if result.allowed:
        headline = paint(
            f"Allowed, since the mode is {result.mode}: these tools hold all three legs.", "warn"
        )
    else:
        headline = paint("Refused: these tools hold all three legs of the lethal trifecta.", "refused")
    remedy = (
        "Tag unknown tools under [tools] in skillvouch.toml, or pass --hold-out-unknown."
        if unknown
        else "Remove every supplier of one leg, or split the job into a reader and an actor."
    )
    return "\n".join([headline, *lines, f"Next: {remedy}"])


def log_text(reading: VerifiedLog) -> str:
    path = visible(log.log_path())
    lines = [
        f"{paint(kind.ljust(9), 'red')} {f'line {line}: ' if line else ''}{message}"
        for line, kind, message in reading.faults
    ]
    if reading.interrupted:
        lines.append(f"{paint('warning:', 'warn')} the log ends in half a line, as after a crash.")
    if reading.faults:
        lines.append(paint(f"The audit log at {path} has {plural(len(reading.faults), 'fault')}.", "red"))
        lines.append(f"Next: Keep it as evidence. Move {visible(log.folder())} away to start a new log.")
    elif reading.entries:
        count = len(reading.entries)
        lines.append(f"The audit log at {path} is intact: {count:,} {'entry' if count == 1 else 'entries'}.")
    else:
        lines.append(f"Nothing has been logged at {path} yet.")
    return "\n".join(lines)


def capabilities_view(registry: Registry, chains: Sequence[Replayed], reading: VerifiedLog) -> View:
    by_legs: dict[str, list[str]] = {}
    for row in registry.rows:
        name = visible(row.name) + (" (skillvouch.toml)" if row.overridden else "")
        by_legs.setdefault(letters(row.legs), []).append(name)
    lines = [paint("Registry", "bold")]
    for legs, names in sorted(by_legs.items(), reverse=True):
        lines += textwrap.wrap(
            ", ".join(names), _WIDTH, initial_indent=f"  {legs}  ", subsequent_indent=" " * 7
        )
    if chains:
        lines += ["", paint("Recorded chains, with nothing held out", "bold")]
    for chain in sorted(chains, key=lambda chain: not chain.lethal):
        when = f"{', '.join(chain.decisions)}; {plural(chain.times_recorded, 'time')}, last {chain.last_seen}"
        legs = paint(letters(chain.legs), "red" if chain.lethal else "ok")
        lines.append(f"  {legs}  {visible(' '.join(chain.chain))}  {paint(f'({when})', 'dim')}")
    lethal = sum(chain.lethal for chain in chains)
    summary = f"{plural(len(chains), 'recorded chain')}, {lethal:,} with all three legs."
    lines += ["", paint(KEY, "dim"), log_text(reading), paint(summary, "red" if lethal else "bold")]
    return "\n".join(lines), {
        "registry": [row._asdict() for row in registry.rows],
        "chains": [{**chain._asdict(), "lethal": chain.lethal} for chain in chains],
        **log_fields(reading),
    }


def log_fields(reading: VerifiedLog) -> dict[str, object]:
    return {
        "log": log.log_path(),
        "entries": len(reading.entries),
        "faults": [fault._asdict() for fault in reading.faults],
        "interrupted": reading.interrupted,
    }
