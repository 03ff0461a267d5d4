"""The files and lines that `init` gives a project."""

import json
import os
from collections.abc import Iterable
from importlib import metadata

from skillvouch.actions.install.place import default_folder
from skillvouch.base import limits
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.text import decode
from skillvouch.lock.compare import attributes_line
from skillvouch.lock.remote import without_credentials
from skillvouch.pipeline.advice import quoted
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


def write_config(project: Project) -> bool:
    if os.path.lexists(project.config_path):
        return False
    write_atomic(project.config_path, _CONFIG.encode())
    return True


def linked_attributes_warning(project: Project) -> str:
    """Git ignores a `.gitattributes` that is a link, and a stranger's could lead anywhere."""
    path = os.path.join(project.root, ".gitattributes")
    if not os.path.islink(path):
        return ""
    return (
        ".gitattributes is a link, which git ignores, so nothing keeps git from converting line endings. "
        f"To put a file in its place: `rm {quoted(path)} && skillvouch -C {quoted(project.root)} init`."
    )


def write_attributes(project: Project, units: Iterable[Unit]) -> bool:
    """Keep git from converting the line endings of units, so that every clone has the locked bytes."""
    path = os.path.join(project.root, ".gitattributes")
    old = read_regular(path, limits.SETTINGS_BYTES, follow=False)[0] if os.path.lexists(path) else b""
    holders = {_holder(unit) for unit in units} | {Unit(default_folder(project), "skill", "")}
    outermost = [u for u in holders if not any(u.path.startswith(f"{other.path}/") for other in holders)]
    present = {" ".join(line.split()) for line in decode(old).splitlines()}
    lines = sorted({attributes_line(unit, file) for unit in outermost for file in _ROOT_FILES} - present)
    if lines:
        newline = "\r\n" if b"\r\n" in old else "\n"
        gap = [""] * (0 if not old else 1 if old.endswith(b"\n") else 2)
        added = newline.join([*gap, "# skillvouch locks these byte for byte.", *lines, ""])
        write_atomic(path, old + added.encode("utf-8", "surrogateescape"))
    return bool(lines)


def lines_to_add() -> dict[str, list[str]]:
    """By where they go."""
    url, commit = _installed_from()
    return {
        "In CI, after a checkout with the full history": [
            f'pip install "git+{url}@{commit}"',
            "skillvouch verify --strict --base origin/main",
        ],
        "In .pre-commit-config.yaml, under `repos:`": [
            f"- repo: {url}",
            f"  rev: {commit}",
            "  hooks: [{id: skillvouch}]",
        ],
        "On each developer's machine, to refuse skills inside Claude Code, Gemini CLI and Codex": [
            "skillvouch hook install",
        ],
    }


def _holder(unit: Unit) -> Unit:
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
