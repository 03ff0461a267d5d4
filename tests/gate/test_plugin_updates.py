"""Plugin updates, laid out as Claude Code does it (e2e/test_plugin_updates.py drives the real one)."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from pasting import follow
from signing import Key, user_policy
from skillvouch.pipeline.project import open_project
from skillvouch.trust.plugins import differs_only_in_version
from support import ATTACK, skill_text

PLUG = ".claude/plugins/cache/market/plug"
MANIFEST = ".claude-plugin/plugin.json"
HOOKS = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}})
FILES = {
    "skills/same/SKILL.md": skill_text("same"),
    "skills/pdf/SKILL.md": skill_text("pdf"),
    "commands/go.md": "Go.\n",
    "scripts/go.sh": "true\n",
    "hooks/hooks.json": HOOKS,
}
NEW_PDF = {"skills/pdf/SKILL.md": skill_text("pdf", "Merge PDF files.")}


class Plugins:
    def __init__(self, claude):
        self.home, self.repo, self.installed = claude.home, claude.repo, {}

    def unpack(self, root, version, changes=None):
        files = FILES | {MANIFEST: json.dumps({"name": "plug", "version": version})} | (changes or {})
        for name, text in files.items():
            if text is not None:
                self.home.write(f"{root}/{name}", text)
        return self.home.path / root

    def install(self, version, changes=None, *, plugin="plug@market", folder=PLUG):
        for old in self.installed.get(plugin, ()):
            self.home.write(Path(old["installPath"], ".orphaned_at"), "1798211458045")
        root = self.unpack(f"{folder}/{version}", version, changes)
        self.installed[plugin] = [{"scope": "user", "installPath": str(root), "version": version}]
        self.save()
        return root

    def save(self):
        record = {"version": 2, "plugins": self.installed}
        self.home.write(".claude/plugins/installed_plugins.json", json.dumps(record))

    def refused(self):
        units = self.repo.units("--user", "verify", "--strict")
        return {path.removeprefix(f"{PLUG}/") for path, unit in units.items() if unit["status"] == "refused"}

    def locked(self):
        keys = tomllib.loads(Path(open_project(user=True).lock_path).read_text())["skills"]
        return {key.removeprefix(f"{PLUG}/") for key in keys}


@pytest.fixture
def plugins(claude):
    plugins = Plugins(claude)
    plugins.old = plugins.install("1.0.0")
    claude.lock("--user")
    return plugins


def units_of(version, *more):
    return {version, *(f"{version}/{name}" for name in ("skills/same", "commands/go.md", *more))}


def test_a_new_version_number_needs_nobody(claude, plugins):
    plugins.install("1.1.0")
    assert {claude.prompt().outcome, claude.activate("plug:pdf").outcome} == {"allow"}
    assert plugins.refused() == set()
    shutil.rmtree(plugins.old)
    assert claude.prompt().outcome == "allow" and plugins.refused() == set()


def test_only_what_changed_is_refused_and_shown_and_one_lock_settles_it(claude, plugins):
    plugins.install("1.1.0", NEW_PDF)
    assert {claude.prompt().outcome, claude.activate("plug:same").outcome} == {"allow"}
    assert claude.activate("plug:pdf").outcome == "deny"
    assert plugins.refused() == {"1.1.0/skills/pdf"}
    shown = claude.repo.run("--user", "diff").stdout
    assert "+Merge PDF files." in shown and "-Fill in PDF forms." in shown
    assert "same" not in shown and "1.0.0" not in shown and "+name: pdf" not in shown
    claude.lock("--user")
    assert plugins.locked() == units_of("1.1.0", "skills/pdf")
    assert claude.activate("plug:pdf").outcome == "allow" and plugins.refused() == set()


@pytest.mark.parametrize(
    "change",
    [
        {"scripts/go.sh": "false\n"},
        {"scripts/go.sh": None},
        {".mcp.json": "{}"},
        {"CLAUDE.md": "Be brief.\n"},
        {MANIFEST: '{"name": "plug", "version": "1.1.0", "skills": "./more"}'},
        {MANIFEST: '{"name": "plug", "version": "$(false)"}'},
        {".orphaned_at": "false\n"},
        {".in_use/1": "false\n"},
    ],
)
def test_a_change_to_the_plugins_own_files_holds_back_its_units(claude, plugins, change):
    plugins.install("1.1.0", change)
    assert claude.activate("plug:same").outcome == claude.prompt().outcome == "deny"
    assert plugins.refused() >= units_of("1.1.0", "skills/pdf")
    assert f"`skillvouch --user lock {PLUG}/1.1.0`" in claude.activate("plug:same").reason
    assert "skills/" not in claude.repo.run("--user", "diff").stdout
    claude.lock("--user")
    assert claude.activate("plug:same").outcome == claude.prompt().outcome == "allow"


def test_the_own_files_of_a_plugin_without_a_manifest(claude):
    plugins, bare = Plugins(claude), {MANIFEST: None, "hooks/hooks.json": None}
    plugins.install("aaaa", bare)
    claude.lock("--user")
    plugins.install("bbbb", bare)
    assert claude.activate("plug:same").outcome == "allow"
    plugins.install("cccc", bare | {"scripts/go.sh": "false\n"})
    reason = claude.activate("plug:same").reason
    assert "-true\n+false" in follow(reason, "diff", claude.cwd)
    follow(reason, "lock", claude.cwd)
    assert claude.activate("plug:same").outcome == "allow"


def test_the_diff_of_a_unit_that_is_held_back_shows_the_plugins_change(claude, plugins):
    root = plugins.install("1.1.0", {"scripts/go.sh": "false\n"})
    assert "-true\n+false" in claude.repo.run("--user", "diff", root / "skills/same").stdout


def test_units_that_come_and_go(claude, plugins):
    plugins.install("1.1.0", {"skills/pdf/SKILL.md": None, "skills/new/SKILL.md": skill_text("new")})
    assert plugins.refused() == {"1.1.0/skills/pdf", "1.1.0/skills/new"}
    assert "gone" not in claude.repo.run("--user", "lock", expect=0).stderr
    assert plugins.locked() == units_of("1.1.0", "skills/new") and plugins.refused() == set()


def test_locking_one_unit_keeps_what_the_others_rely_on(claude, plugins):
    plugins.install("1.1.0", NEW_PDF)
    claude.lock("--user", f"{PLUG}/1.1.0/skills/pdf")
    assert plugins.locked() == units_of("1.0.0") | {"1.1.0/skills/pdf"}
    plugins.install("1.2.0", NEW_PDF)
    assert plugins.refused() == set()


def test_a_rollback_is_a_change_too(claude, plugins):
    plugins.install("1.1.0", NEW_PDF)
    claude.lock("--user")
    plugins.install("1.0.0")
    assert plugins.refused() == {"1.0.0/skills/pdf"}


@pytest.mark.parametrize("folder", [PLUG, ".claude/plugins/cache/other/plug"])
def test_another_plugin_inherits_nothing_whatever_its_manifest_says(claude, plugins, folder):
    plugins.install("1.1.0", plugin="plug@other", folder=folder)
    assert len(plugins.refused()) == 4


def test_a_marker_file_takes_nothing_out_of_use(claude, plugins):
    claude.home.write(plugins.old / ".orphaned_at", "1798211458045")
    claude.home.write(plugins.old / ".in_use/31582", '{"pid":31582,"procStart":"74081"}')
    assert claude.prompt().outcome == "allow" and plugins.refused() == set()
    claude.drift(plugins.old / "skills/pdf/SKILL.md")
    assert claude.activate("plug:pdf").outcome == "deny" and plugins.refused() == {"1.0.0/skills/pdf"}


def test_marks_that_an_earlier_release_locked_are_not_missed(claude, plugins):
    lock, header = Path(open_project(user=True).lock_path), f'[skills."{PLUG}/1.0.0".resources]\n'
    assert header in lock.read_text()
    lock.write_text(lock.read_text().replace(header, f'{header}".in_use/7" = "sha256:{"0" * 64}"\n'))
    assert plugins.refused() == set()
    plugins.install("1.1.0", {"scripts/go.sh": "false\n"})
    assert ".in_use" not in claude.repo.run("--user", "diff").stdout


def test_a_version_out_of_use_is_no_drift_but_is_not_read_unchecked(claude, plugins):
    plugins.install("1.1.0")
    file = plugins.old / "skills/pdf/SKILL.md"
    assert claude.read(file).outcome == "allow"
    claude.drift(file, ATTACK)
    assert claude.activate("plug:pdf").outcome == "allow" and plugins.refused() == set()
    assert claude.read(file).outcome == "deny"


def test_an_uninstalled_plugin_is_no_drift(claude, plugins):
    claude.skill(user=True)
    claude.lock("--user")
    plugins.installed = {}
    plugins.save()
    shutil.rmtree(plugins.old)
    assert plugins.refused() == set()
    claude.lock("--user")
    assert plugins.locked() == {".claude/skills/pdf"}


def test_a_running_session_keeps_its_version_in_use(claude, plugins):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as agent:
        claude.env = {"CLAUDE_PID": str(agent.pid)}
        claude.start()
        plugins.install("1.1.0", NEW_PDF | {"commands/go.md": None})
        claude.lock("--user")
        assert not any(key.startswith("1.0.0") for key in plugins.locked())
        assert {claude.activate(name).outcome for name in ("plug:pdf", "plug:go")} == {"allow"}
        claude.drift(plugins.old / "skills/pdf/SKILL.md")
        claude.session = "cleared"
        claude.start("clear")
        assert claude.activate("plug:pdf").outcome == "deny" and plugins.refused() == {"1.0.0/skills/pdf"}
        agent.communicate(b"\n")
    assert plugins.refused() == set()
    claude.session, claude.env = "next", {"CLAUDE_PID": str(os.getpid())}
    claude.start()
    assert claude.activate("plug:pdf").outcome == "allow"


def test_waivers_and_runtime_paths_follow_the_plugin(claude, plugins):
    attack = {"skills/pdf/SKILL.md": skill_text("pdf", ATTACK)}
    plugins.install("1.1.0", attack)
    claude.configure(f'[units."{PLUG}/1.1.0/skills/same"]\nruntime = ["state"]\n')
    waive = ("waive", f"{PLUG}/1.1.0/skills/pdf", "ignore-instructions", "--reason", "A test.")
    claude.repo.run("--user", *waive, expect=0)
    claude.lock("--user")
    plugins.install("1.2.0", attack | {"skills/same/state/runs": "1"})
    assert {claude.activate(name).outcome for name in ("plug:pdf", "plug:same")} == {"allow"}
    claude.lock("--user")
    assert claude.repo.json("--user", "verify", "--strict", expect=0)["warnings"] == []


def test_a_signature_holds_for_unchanged_units(claude, plugins, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    approvers = claude.home.write("approvers", f"ada {key.with_suffix('.pub').read_text()}")
    claude.configure(f"[policy]\napprovers = {json.dumps(str(approvers))}\n")
    claude.lock("--user", "--sign", key, "--yes")
    plugins.install("1.1.0", NEW_PDF)
    assert plugins.refused() == {"1.1.0/skills/pdf"}
    listed = claude.repo.json("--user", "inventory")["units"]
    assert {(unit["path"].split("/")[5], unit["approved_by"]) for unit in listed} == {("1.0.0", "ada")}
    claude.lock("--user", "--sign", key, "--yes")
    assert plugins.refused() == set() and plugins.locked() == units_of("1.1.0", "skills/pdf")


@pytest.mark.parametrize("changes", [NEW_PDF, {"scripts/go.sh": "false\n"}])
def test_a_plain_lock_keeps_the_signatures_that_an_update_left_good(claude, plugins, tmp_path, changes):
    user_policy(alice := Key(tmp_path, "alice"))
    claude.lock("--user", "--sign", alice)
    for version in ("1.1.0", "1.2.0"):
        plugins.install(version, changes)
        claude.lock("--user")
        changed = {f"{version}/skills/pdf"} if changes is NEW_PDF else units_of(version, "skills/pdf")
        assert plugins.refused() == changed


def test_of_a_local_marketplace_only_installed_plugins_count(claude, plugins, tmp_path):
    market = tmp_path / "market"
    listing = {"plugins": [{"name": name, "source": f"./{name}"} for name in ("plug", "idle")]}
    claude.home.write(market / ".claude-plugin/marketplace.json", json.dumps(listing))
    known = {"market": {"source": {"source": "directory", "path": str(market)}}}
    claude.home.write(".claude/plugins/known_marketplaces.json", json.dumps(known))
    plugins.unpack(market / "plug", "1.0.0")
    claude.home.skill(market / "idle/skills/bad", body=ATTACK)
    claude.lock("--user")
    assert len(plugins.locked()) == 8
    plugins.unpack(market / "plug", "1.1.0")
    plugins.install("1.1.0")
    assert claude.prompt().outcome == "allow" and plugins.refused() == set()
    claude.drift(market / "plug/scripts/go.sh")
    assert claude.prompt().outcome == "deny"


def test_codex_replaces_the_version_folder(codex):
    plugins, folder = Plugins(codex), ".codex/plugins/cache/market/plug"
    old = plugins.unpack(f"{folder}/1.0.0", "1.0.0")
    codex.lock("--user")
    shutil.rmtree(old)
    plugins.unpack(f"{folder}/1.1.0", "1.1.0", NEW_PDF)
    assert codex.activate("plug:same").outcome == "allow"
    assert plugins.refused() == {f"{folder}/1.1.0/skills/pdf"}


@pytest.mark.parametrize(
    ("approved", "now", "same"),
    [
        ('{"version": "1.0.0"}', '{"version": "2.0.0-rc.1+5"}', True),
        ('{"x": {"version": "1"}, "version": "1"}', '{"x": {"version": "2"}, "version": "1"}', False),
        ('{"version": "1", "x": 1}', '{"version": "2", "x": "false", "x": 1}', False),
        ('{"version": "1"}', '{"version": "2 and more"}', False),
        ("[]", "[]", False),
        ("", '{"version": "1"}', False),
    ],
)
def test_what_passes_for_a_new_version_number(approved, now, same):
    assert differs_only_in_version(approved.encode(), now.encode()) == same
