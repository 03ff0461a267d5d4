"""`init`: giving a project its lock, config and .gitattributes."""

import json
import os
from collections.abc import Iterable
from importlib import metadata

from skillvouch.actions.approve import ApprovalPlan, approve, clone_warnings, plan_approval
from skillvouch.actions.install.place import default_folder
from skillvouch.actions.judging import DEFAULTS, RunOptions, chosen_units, judged
from skillvouch.actions.report import Report, Section
from skillvouch.base import limits
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.text import decode
from skillvouch.config import CONFIG_NAME
from skillvouch.lock.compare import attributes_line
from skillvouch.lock.lockfile import read_lock
from skillvouch.lock.remote import without_credentials
from skillvouch.pipeline.advice import quoted
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit

_CONFIG = """\
# skillvouch settings. Each is shown with its default, or with an example.

# Sample skills and test data that no agent loads.
# exclude = ["tests/fixtures"]

# [rules]                        # `skillvouch rules` lists them
# unrestricted-roleplay = "off"  # off, warn or block

# [trifecta]
# mode = "warn"                  # "enforce" refuses every unit that could leak

# [units.".claude/skills/example"]
# runtime = ["node_modules"]     # what the skill writes as it runs: not locked, not scanned

# `skillvouch waive UNIT RULE --reason TEXT` adds waivers below.
"""
# What a unit at the project root covers, as `attributes_line` takes it.
_ROOT_FILES = ("SKILL.md", "scripts/", "references/", "assets/", "hooks/", ".claude-plugin/", ".mcp.json")


def plan_init(project: Project) -> ApprovalPlan | None:
    """What `init` would approve, if that could replace entries of the user's local lock."""
    return plan_approval(project) if project.lock() and not os.path.lexists(project.lock_path) else None


def init_project(
    project: Project, plan: ApprovalPlan | None = None, options: RunOptions = DEFAULTS
) -> Report:
    lock, written = project.lock(), []
    if not os.path.lexists(project.config_path):
        write_atomic(project.config_path, _CONFIG.encode())
        written.append(CONFIG_NAME)
    units = chosen_units(project, lock, None)[0]
    linked = "" if project.user else _linked_attributes_warning(project)
    if not (project.user or linked) and _write_attributes(project, units):
        written.append(".gitattributes")
    if os.path.lexists(project.lock_path):
        # Running `init` again must not approve whatever has changed since.
        verdicts = judged(Judge(project, lock), units, options)
        shared = {} if project.user else read_lock(project.lock_path) or {}
        intact = {v.unit: shared[v.path] for v in verdicts if v.path in shared and not v.integrity}
        headline = "The lock was there, and is left as it was."
        report = Report("init", project, verdicts, True, headline, warnings=clone_warnings(project, intact))
    else:
        report = approve(plan or plan_approval(project, options=options))
        written.insert(0, "skillvouch.lock")
    commit = f"Commit {', '.join(written)}." if written and not project.user else ""
    if not report.verdicts:
        commit += f" `{project.command('add SOURCE')}` adds a skill; with none, `verify --strict` fails."
    return report._replace(
        sections=[] if project.user else _lines_to_add(),
        warnings=[*report.warnings, *filter(None, [linked])],
        next_step=commit.strip() if report.ok else report.next_step,
        fields={**report.fields, "written": written},
    )


def _linked_attributes_warning(project: Project) -> str:
    """Git ignores a `.gitattributes` that is a link, and a stranger's could lead anywhere."""
    path = os.path.join(project.root, ".gitattributes")
    if not os.path.islink(path):
        return ""
    return (
        ".gitattributes is a link, which git ignores, so nothing keeps git from converting line endings. "
        f"To put a file in its place: `rm {quoted(path)} && skillvouch -C {quoted(project.root)} init`."
    )


def _write_attributes(project: Project, units: Iterable[Unit]) -> bool:
    """Keep git from converting the line endings of units, so that every clone has the locked bytes."""
    path = os.path.join(project.root, ".gitattributes")
    old = read_regular(path, limits.SETTINGS_BYTES, follow=False)[0] if os.path.lexists(path) else b""
    folders = {_collection_of(unit) for unit in units} | {Unit(default_folder(project), "skill", "")}
    outermost = [u for u in folders if not any(u.path.startswith(f"{other.path}/") for other in folders)]
    present = {" ".join(line.split()) for line in decode(old).splitlines()}
    lines = sorted({attributes_line(unit, file) for unit in outermost for file in _ROOT_FILES} - present)
    if lines:
        newline = "\r\n" if b"\r\n" in old else "\n"
        gap = [""] * (0 if not old else 1 if old.endswith(b"\n") else 2)
        added = newline.join([*gap, "# skillvouch locks these byte for byte.", *lines, ""])
        write_atomic(path, old + added.encode("utf-8", "surrogateescape"))
    return bool(lines)


def _lines_to_add() -> list[Section]:
    url, commit = _installed_from()
    in_ci = [f'pip install "git+{url}@{commit}"', "skillvouch verify --strict --base origin/main"]
    pre_commit = [f"- repo: {url}", f"  rev: {commit}", "  hooks: [{id: skillvouch}]"]
    on_machines = "On each developer's machine, to refuse skills inside Claude Code, Gemini CLI and Codex:"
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
