"""`waive`: writing a waiver into `skillvouch.toml`, and noticing those that no longer do anything."""

from collections.abc import Sequence

from skillvouch.actions.judging import DEFAULTS, RunOptions, chosen_units, judged
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.quick_typing import Any, NamedTuple, get_args
from skillvouch.base.results import Finding, State
from skillvouch.base.settings_files import editing_toml
from skillvouch.config import Waiver
from skillvouch.config.file import read_settings
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.plugin_versions import PluginVersions
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import Selector
from skillvouch.trust.verdict import WARNINGS_ONLY, Policy, Results, Verdict, decide


class Waiving(NamedTuple):
    waiver: Waiver
    findings: list[Finding]
    needs_lock: bool
    still_blocking: list[str]


class WaivedWarnings(NamedTuple):
    waivers: list[Waiver]
    left: int
    """How many findings stay."""


def waive_findings(project: Project, query: str, rule: str, reason: str, expires: str = "") -> Waiving:
    lock, policy = project.lock(), project.policy()
    results = Judge(project, lock)(Selector(project, project.units(lock, also=[query])).one(query))
    waiver, findings = waiver_for(results, policy, rule, reason, _last_day(expires))
    # A finding that no waiver, expired or not, ever covered is another copy of the line, and needs its own.
    never_waived = decide(results, policy._replace(today="")).findings
    write_waiver(project.config_path, waiver, renew=all(found.rule != rule for found in never_waived))
    left = decide(results, policy._replace(waivers=(*policy.waivers, waiver))).findings
    blocking = sorted({found.rule for found in left if found.severity == "block"})
    return Waiving(waiver, findings, bool(results.integrity), blocking)


def waive_warnings(
    project: Project, query: str, reason: str, expires: str = "", options: RunOptions = DEFAULTS
) -> WaivedWarnings:
    """Accept every warning of one unit, or of all. No block finding is covered, now or later."""
    _check_reason(reason)
    last_day, lock, policy = _last_day(expires), project.lock(), project.policy()
    units = chosen_units(project, lock, [query] if query else None)[0]
    written: dict[Waiver, None] = {}
    left = 0
    for verdict in judged(Judge(project, lock), units, options):
        names: dict[str, list[str]] = {}
        for finding in verdict.findings:
            if finding.severity == "warn":
                names.setdefault(finding.rule, []).append(finding.fingerprint)
        new = [
            Waiver(verdict.path, rule, reason, (*sorted(names[rule]), WARNINGS_ONLY), last_day)
            for rule in sorted(names)
        ]
        # A waiver does nothing for a unit that was not read in full, or for a rule that a policy fixes.
        after = decide(verdict.results, policy._replace(waivers=(*policy.waivers, *new)))
        written |= {waiver: None for _, waiver in after.waived if waiver in new}
        left += len(after.findings)
    if written:
        write_waiver(project.config_path, *written)
    return WaivedWarnings(list(written), left)


def stale_waivers(project: Project, verdicts: Sequence[Verdict], *, every_unit: bool) -> list[str]:
    """A warning for each waiver that has expired, or that covers no finding."""
    today = project.policy().today
    paths = {verdict.path for verdict in verdicts}
    used = {waiver for verdict in verdicts for _, waiver in verdict.waived}
    # The user's waivers are shared between projects, so one for a unit that is not here means nothing.
    own = (
        read_settings(project.config_path).get("waivers", ()) if every_unit and project.config.waivers else ()
    )
    if own and project.user:
        # One that names an old version of a plugin holds for the installed version.
        plugins = PluginVersions(project.root)
        own = [waiver for waiver in own if not plugins.is_out_of_use(waiver.unit)]
    warnings = []
    for waiver in project.config.waivers:
        if waiver in used or not (waiver.unit in paths or waiver in own):
            continue
        state = f"expired on {waiver.expires}" if waiver.expired(today) else "is unused: it covers no finding"
        warnings.append(f"The waiver of {waiver.rule} for {waiver.unit} {state}. Remove it, or waive again.")
    return warnings


def waiver_for(
    results: Results, policy: Policy, rule: str, reason: str, expires: str = ""
) -> tuple[Waiver, list[Finding]]:
    """A waiver for the rule's unwaived findings or, if there are none, one that renews the waived ones."""
    path = results.unit.path
    _check_reason(reason)
    if rule.removeprefix("integrity/") in get_args(State) or rule == "integrity":
        raise SkillvouchError(
            f"{rule} is an integrity failure, and cannot be waived.", "Use `lock` or `verify --fix`."
        )
    if not results.complete:
        raise SkillvouchError(
            f"{path} could not be read in full, which no waiver covers.", "`verify` shows the cause."
        )
    unwaived = [finding for finding in decide(results, policy).findings if finding.rule == rule]
    findings = unwaived or [finding for finding in results.content.findings if finding.rule == rule]
    if not findings:
        rules = ", ".join(sorted({finding.rule for finding in results.content.findings}))
        remedy = f"Its findings are of: {rules}." if rules else "It has no findings at all."
        raise SkillvouchError(f"{path} has no finding of the rule {rule}.", remedy)
    if (floor := policy.rule_floors.get(rule)) and all(floor in ("block", f.severity) for f in findings):
        message = f"A policy holds {rule} at `{floor}`, so a waiver would change nothing."
        raise SkillvouchError(message, "Remove what was found, or ask whoever keeps that policy.")
    return Waiver(
        path, rule, reason, tuple(sorted(finding.fingerprint for finding in findings)), expires
    ), findings


def waivers_for(
    verdicts: Sequence[Verdict], policy: Policy, rules: Sequence[str], reason: str
) -> list[Waiver]:
    return [
        waiver_for(verdict.results, policy, rule, reason)[0]
        for verdict in verdicts
        for rule in sorted({finding.rule for finding in verdict.findings}.intersection(rules))
    ]


def write_waiver(path: str, *waivers: Waiver, renew: bool = False) -> None:
    """Add `waivers`, keeping the file's comments, encoding and line endings.

    One that names the same findings is replaced if it has expired, and with `renew` in any case.
    """
    from datetime import date

    import tomlkit

    today = date.today().isoformat()
    with editing_toml(path) as document:
        if not document.get("waivers"):
            document.pop("waivers", None)
            document["waivers"] = tomlkit.aot()
        rows = document["waivers"]
        renewable = {_subject(row): row for row in rows if renew or str(row.get("expires") or today) < today}
        for waiver in waivers:
            fields: dict[str, Any] = {**waiver._asdict(), "findings": list(waiver.findings)}
            del fields["expires"]
            if (row := renewable.pop(_subject(fields), None)) is None:
                rows.append(fields)
                row = rows[-1]
            row.update({key: value for key, value in fields.items() if row[key] != value})
            if waiver.expires:
                row["expires"] = date.fromisoformat(waiver.expires)
            else:
                row.pop("expires", None)


def _subject(row: Any) -> tuple[str, ...]:
    return row["unit"], row["rule"], *(name for name in row["findings"] if name != WARNINGS_ONLY)


def _check_reason(reason: str) -> None:
    if not reason.strip():
        raise SkillvouchError("A waiver needs a reason.", "Say with --reason why this is a false alarm.")


def _last_day(text: str) -> str:
    from datetime import date

    try:
        day = date.fromisoformat(text) if text else None
    except ValueError:
        raise SkillvouchError(f"--expires {text} is not a date.", "Write it as YYYY-MM-DD.") from None
    if day and day < date.today():
        raise SkillvouchError(f"--expires {text} is in the past.", "Give today or a later day.")
    return day.isoformat() if day else ""
