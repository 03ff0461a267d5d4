"""`init`: giving a project its lock, config and .gitattributes."""

import json
import os
from importlib import metadata

from skillvouch.actions.approve import ApprovalPlan, approve, clone_warnings, plan_approval
from skillvouch.actions.install.place import default_folder
from skillvouch.actions.judging import DEFAULTS, RunOptions, chosen_units, judged
from skillvouch.actions.lock_scope import UPGRADE_FIRST, turn_on
from skillvouch.actions.report import Report, Section
from skillvouch.base import limits
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.text import decode
from skillvouch.config import CONFIG_NAME
from skillvouch.config.file import read_settings
from skillvouch.lock.compare import attributes_line
from skillvouch.lock.lockfile import Lock, read_lock
from skillvouch.lock.urls import without_credentials
from skillvouch.pipeline.advice import quoted, remedy
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import unit_id
from skillvouch.units.model import Unit

_CONFIG = """\
# skillvouch settings. Each is shown with its default, or with an example.

# Sample skills and test data that no agent loads.
# exclude = ["tests/fixtures"]
{lock}
# [rules]                        # `skillvouch rules` lists them
# unrestricted-roleplay = "off"  # off, warn or block

# [trifecta]
# mode = "warn"                  # "enforce" refuses every unit that could leak

# [units.".claude/skills/example"]
# runtime = ["node_modules"]     # what the skill writes as it runs: not locked, not scanned

# `skillvouch waive UNIT RULE --reason TEXT` adds waivers below.
"""
_LOCK_SETTINGS = """
[lock]
settings = true                  # agents' hooks, MCP servers and permissions need approval too
"""
# What a unit at the project root covers, as `attributes_line` takes it.
_ROOT_FILES = ("SKILL.md", "scripts/", "references/", "assets/", "hooks/", ".claude-plugin/", ".mcp.json")


def plan_init(project: Project) -> ApprovalPlan | None:
    """What `init` would approve, if that could replace entries of the user's local lock."""
    if not project.lock() or os.path.lexists(project.lock_path):
        return None
    return plan_approval(project.locking_settings() if _is_undecided(project) else project)


def init_project(
    project: Project, plan: ApprovalPlan | None = None, options: RunOptions = DEFAULTS
) -> Report:
    lock, written, turns_on = project.lock(), [], _is_undecided(project)
    if not os.path.lexists(project.config_path):
        write_atomic(project.config_path, _CONFIG.format(lock=_LOCK_SETTINGS if turns_on else "").encode())
        written.append(CONFIG_NAME)
    before, had_approvals = project, bool(lock)
    if turns_on:
        before, project, written = project.locking_settings(None), turn_on(project), [CONFIG_NAME]
    every_unit = chosen_units(project, lock, None)[0]
    units = [unit for unit in every_unit if project.locks(unit, lock)]
    linked = "" if project.user else _linked_attributes_warning(project)
    if not (project.user or linked) and _write_attributes(project, units, lock):
        written.append(".gitattributes")
    if os.path.lexists(project.lock_path):
        # Running `init` again must not approve whatever has changed since.
        headline, ok = "The lock was there, and is left as it was.", True
        if new := [unit.path for unit in units if not before.locks(unit, lock)]:
            done = approve(plan_approval(project, list(map(unit_id, new)), options=options))
            headline = f"{done.headline} The rest of the lock is left as it was."
            ok, lock = done.ok, project.lock()
            written[:0] = ["skillvouch.lock"] if done.fields["added"] else []
        verdicts = judged(Judge(project, lock), every_unit, options)
        shared = {} if project.user else read_lock(project.lock_path) or {}
        intact = {v.unit: shared[v.path] for v in verdicts if v.path in shared and not v.integrity}
        warnings, next_step = clone_warnings(project, intact), "" if ok else done.next_step
        report = Report("init", project, verdicts, ok, headline, warnings=warnings, next_step=next_step)
    else:
        report = approve(plan or plan_approval(project, options=options))
        report = _with_scans(report, [unit for unit in every_unit if unit not in units], options)
        written.insert(0, "skillvouch.lock")
    commit = f"Commit {', '.join(written)}." if written and not project.user else ""
    upgrade = UPGRADE_FIRST if turns_on and had_approvals else ""
    if not report.verdicts:
        commit += f" `{project.command('add SOURCE')}` adds a skill; with none, `verify --strict` fails."
    return report._replace(
        sections=[] if project.user else _lines_to_add(),
        warnings=[*dict.fromkeys(filter(None, [*report.warnings, linked, upgrade]))],
        next_step=commit.strip() if report.ok else report.next_step,
        fields={**report.fields, "written": written},
    )


def _is_undecided(project: Project) -> bool:
    """Whether the project's config has yet to say if settings are locked. The user's never are unasked."""
    return not project.user and "lock_settings" not in read_settings(project.config_path)


def _with_scans(report: Report, units: list[Unit], options: RunOptions) -> Report:
    """Add the units that need no lock, since `verify --strict` will fail on an attack in them."""
    scanned = judged(Judge(report.project, report.project.lock()), units, options)
    report = report._replace(verdicts=sorted([*report.verdicts, *scanned], key=lambda verdict: verdict.path))
    refused = next((verdict for verdict in scanned if verdict.refused), None)
    return report._replace(ok=False, next_step=remedy(report.project, refused)) if refused else report


def _linked_attributes_warning(project: Project) -> str:
    """Git ignores a `.gitattributes` that is a link, and a stranger's could lead anywhere."""
    path = os.path.join(project.root, ".gitattributes")
    if not os.path.islink(path):
        return ""
    return (
        ".gitattributes is a link, which git ignores, so nothing keeps git from converting line endings. "
        f"To put a file in its place: `rm {quoted(path)} && skillvouch -C {quoted(project.root)} init`."
    )


def _write_attributes(project: Project, units: list[Unit], lock: Lock) -> bool:
    """Keep git from converting the line endings of units, so that every clone has the locked bytes."""
    path = os.path.join(project.root, ".gitattributes")
    old = read_regular(path, limits.SETTINGS_BYTES, follow=False)[0] if os.path.lexists(path) else b""
    folders = {_collection_of(unit) for unit in units} | {Unit(default_folder(project), "skill", "")}
    judge = Judge(project, lock)
    for unit in (unit for unit in units if unit.traits.is_ambient):
        folders |= {Unit(unit.path_of(name), unit.kind, "") for name in judge.snapshot(unit).files}
    outermost = [u for u in folders if not any(u.path.startswith(f"{other.path}/") for other in folders)]
    present = {" ".join(line.split()) for line in decode(old).splitlines()}
    lines = sorted({attributes_line(unit, file) for unit in outermost for file in _files_of(unit)} - present)
    if lines:
        newline = "\r\n" if b"\r\n" in old else "\n"
        gap = [""] * (0 if not old else 1 if old.endswith(b"\n") else 2)
        added = newline.join([*gap, "# skillvouch locks these byte for byte.", *lines, ""])
        write_atomic(path, old + added.encode("utf-8", "surrogateescape"))
    return bool(lines)


def _files_of(unit: Unit) -> tuple[str, ...]:
    return (unit.path.rpartition("/")[2],) if unit.is_file else _ROOT_FILES


def _lines_to_add() -> list[Section]:
    url, commit = _installed_from()
    in_ci = [f'pip install "git+{url}@{commit}"', "skillvouch verify --strict --base origin/main"]
    pre_commit = [f"- repo: {url}", f"  rev: {commit}", "  hooks: [{id: skillvouch}]"]
    on_machines = "On each developer's machine, to refuse skills inside the agents:"
    return [
        Section("In CI, after a checkout with the full history:", in_ci),
        Section("In .pre-commit-config.yaml, under `repos:`:", pre_commit),
        Section(on_machines, ["skillvouch hook install"]),
    ]


def _collection_of(unit: Unit) -> Unit:
    """The whole `skills`, `commands` or `agents` folder, so that later units are covered too."""
    parts = unit.path.split("/")
    depth = next((n for n, part in enumerate(parts[:-1], 1) if part in ("skills", "commands", "agents")), 0)
    return Unit("/".join(parts[:depth]), "skill", "") if depth else Unit(unit.path, unit.kind, "")


def _installed_from() -> tuple[str, str]:
    try:
        record = json.loads(metadata.distribution("skillvouch").read_text("direct_url.json") or "")
        return without_credentials(record["url"]), record["vcs_info"]["commit_id"]
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return "<skillvouch's git URL>", "<commit>"
