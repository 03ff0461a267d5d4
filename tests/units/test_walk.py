import json

import pytest

from skillvouch.pipeline.project import open_project
from support import ATTACK, PDF, Repo, skill_text


def found(repo):
    return {unit.path: unit.kind for unit in open_project(repo.path).units()}


def test_units_are_found_wherever_agents_and_monorepos_keep_them(repo):
    skills = [
        PDF,
        ".agents/skills/group/a",
        "packages/web/.claude/skills/b",
        "plugins/p/skills/c",
        f"{PDF}/inner",
    ]
    for path in skills:
        repo.skill(path)
    repo.write(".gitignore", ".claude/\n")
    repo.write("lower/skill.md", skill_text())
    repo.write(".claude/commands/ns/deploy.md", "Deploy.")
    repo.write(".claude/agents/Reviewer.MD", skill_text())
    repo.write("plugins/p/.claude-plugin/plugin.json", "{}")
    repo.write("plugins/p/commands/go.md", "Go.")
    repo.write("bare/hooks/hooks.json", "{}")
    repo.write("team/agents/helper.md", skill_text())
    assert found(repo) == {
        **dict.fromkeys([*skills, "lower"], "skill"),
        ".claude/commands/ns/deploy.md": "command",
        ".claude/agents/Reviewer.MD": "subagent",
        "plugins/p": "plugin",
        "plugins/p/commands/go.md": "command",
        "bare": "plugin",
        "team/agents/helper.md": "subagent",
    }


def test_a_manual_and_a_skills_own_folders_are_not_units(repo):
    repo.skill(files={"agents/grader.md": skill_text(), "commands/run.md": "Run."})
    repo.write("docs/commands/build.md", "---\ndescription: The build command.\n---\n")
    repo.write("src/agents/NOTES.md", "How the agents module works.")
    assert found(repo) == {PDF: "skill"}


def test_dependency_folders_are_skipped_except_under_an_agent_or_inside_a_unit(repo):
    repo.skill("node_modules/pkg/skills/a")
    repo.skill("env/lib/python3.11/b")
    repo.write("env/pyvenv.cfg", "home = /usr/bin")
    kept = [".claude/skills/node_modules", "skills/x", "skills/x/node_modules/y", "app/.claude/skills/z"]
    repo.write("app/pyvenv.cfg", "")
    repo.write("app/lib/a.py", "")
    for path in kept:
        repo.skill(path)
    assert set(found(repo)) == set(kept)


def test_links_to_a_skill_or_to_a_folder_of_skills_count_it_once(repo):
    repo.skill("skills/a")
    repo.skill("node_modules/pkg/b")
    repo.link(".claude/skills/a", "../../skills/a")
    repo.link(".claude/skills/b", "../../node_modules/pkg/b")
    repo.link(".agents/skills", "../skills")
    repo.link(".claude/skills/dangling", "nowhere")
    repo.link(".claude/skills/loop", "loop")
    repo.link(".claude/skills/up", "../..")
    units = {unit.path: dict(unit.via) for unit in open_project(repo.path).units()}
    assert units == {
        "skills/a": {".agents/skills": "../skills", ".claude/skills/a": "../../skills/a"},
        "node_modules/pkg/b": {".claude/skills/b": "../../node_modules/pkg/b"},
    }


def test_a_skill_linked_from_outside_is_named_by_its_link(repo, tmp_path):
    repo.link(PDF, Repo(tmp_path / "elsewhere").skill("pdf"))
    repo.run("lock", expect=0)
    assert list(repo.lock()) == [PDF]
    repo.run("activate", "pdf", expect=0)


def test_a_path_gets_the_same_key_without_a_walk_of_the_project(repo):
    repo.skill("skills/a")
    repo.skill("skills/a/inner")
    repo.link(".claude/skills", "../skills")
    project = open_project(repo.path)
    assert project.units_at(str(repo.path / ".claude/skills/a"), {}) == project.units()


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Just a body.", "missing-frontmatter"),
        ("---\ndescription: Use when: asked\n---\n", "invalid-frontmatter"),
        ("---\nname: never closed\n", "invalid-frontmatter"),
        ("\n---\nname: late\n---\n", "invalid-frontmatter"),
    ],
)
def test_broken_frontmatter_is_a_warning_and_the_unit_stays(repo, text, rule):
    repo.write(f"{PDF}/SKILL.md", text)
    unit = repo.units("scan", expect=0)[PDF]
    assert (unit["status"], [finding["rule"] for finding in unit["findings"]]) == ("warn", [rule])


def test_the_root_is_the_nearest_marked_folder_and_never_an_installed_skill(repo):
    repo.write("packages/web/skillvouch.toml", "")
    for skill in (PDF, "skills/a"):
        repo.skill(skill, files={"skillvouch.toml": "", "scripts/skillvouch.lock": ""})
    Repo.create(repo.path / PDF)
    repo.write("../skillvouch.toml", "")
    (repo.path / "packages/web/src").mkdir()
    roots = {
        "packages/web/src": "packages/web",
        "packages": ".",
        f"{PDF}/scripts": ".",
        "skills/a/scripts": ".",
    }
    for start, root in roots.items():
        assert open_project(repo.path / start).root == str(repo.path / root)


def test_a_scanned_skill_cannot_vouch_for_itself(repo):
    repo.skill("download", body=ATTACK, files={"skillvouch.toml": '[rules]\nignore-instructions = "off"\n'})
    repo.run("scan", "download", expect=1)
    repo.run("scan", cwd="download", expect=1)


def test_user_scope_covers_the_agents_folders_and_nothing_else(home, repo, tmp_path):
    user = Repo(home)
    plugin = ".claude/plugins/cache/market/plug/1.0"
    expected = [PDF, ".agents/skills/a", ".codex/skills/.system/b", ".gemini/skills/c", f"{plugin}/skills/d"]
    for path in (*expected, "code/project/.claude/skills/e", ".claude/projects/f"):
        user.skill(path)
    user.write(f"{plugin}/.claude-plugin/plugin.json", "{}")
    user.write(".claude/commands/go.md", "Go.")
    served_in_place = Repo(tmp_path / "market").skill("skills/g")
    market = {"local": {"source": {"source": "directory", "path": str(tmp_path / "market")}}}
    user.write(".claude/plugins/known_marketplaces.json", json.dumps(market))
    listing = {"plugins": [{"name": "all", "source": "./"}]}
    user.write(tmp_path / "market/.claude-plugin/marketplace.json", json.dumps(listing))
    installs = {"plug@market": [{"installPath": str(home / plugin)}], "all@local": [{}]}
    user.write(".claude/plugins/installed_plugins.json", json.dumps({"plugins": installs}))
    repo.run("lock", "--user", expect=0)
    units = repo.units("--user", "verify", "--strict", expect=0)
    assert set(units) == {*expected, plugin, ".claude/commands/go.md", served_in_place.as_posix()}
    assert not (repo.path / "skillvouch.lock").exists()


def test_a_link_from_a_users_skill_to_their_home_is_blocked(home):
    user = Repo(home)
    user.write("notes/diary.txt", "private")
    user.skill()
    user.link(f"{PDF}/diary.txt", "../../../notes/diary.txt")
    findings = user.units("--user", "scan", expect=1)[PDF]["findings"]
    assert [finding["rule"] for finding in findings] == ["link-leaves-project"]


def test_exclude_hides_samples_but_nothing_an_agent_loads(repo):
    for path in ("tests/samples/evil", PDF):
        repo.skill(path, body=ATTACK)
    repo.write("skillvouch.toml", 'exclude = ["tests", ".claude"]\n')
    report = repo.json("scan", expect=1)
    assert [unit["path"] for unit in report["units"]] == [PDF]
    assert "1 excluded" in report["warnings"][0]


def test_no_name_or_marker_file_hides_a_unit(repo):
    skills = ["skills/venv", "skills/node_modules/a", "tools/site-packages", "p/skills/b"]
    for path in skills:
        repo.skill(path)
    for name in (
        "skills/pyvenv.cfg",
        "skills/lib/x",
        "p/pyvenv.cfg",
        "p/lib",
        "p/.claude-plugin/plugin.json",
    ):
        repo.write(name, "")
    repo.write("commands/venv/go.md", "Go.")
    assert set(found(repo)) == {*skills, "p", "commands/venv/go.md"}


def test_what_macos_leaves_beside_a_command_is_no_unit(repo):
    repo.write(".claude/commands/._go.md", b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2")
    repo.write(".claude/commands/._real.md", "Go.")
    assert list(found(repo)) == [".claude/commands/._real.md"]


def test_another_worktree_is_a_project_of_its_own(locked):
    locked.git("worktree", "add", "-q", ".claude/worktrees/feature")
    for folder in (".", ".claude/worktrees/feature"):
        assert list(locked.units("verify", "--strict", cwd=folder, expect=0)) == [PDF]
    locked.skill(".claude/worktrees/fake/.claude/skills/a")
    locked.write(".claude/worktrees/fake/.git", locked.read(".claude/worktrees/feature/.git"))
    locked.run("verify", "--strict", expect=1)


def test_a_skill_inside_a_runtime_path_is_left_out_with_it(locked):
    locked.skill(f"{PDF}/node_modules/package")
    locked.write("skillvouch.toml", f'[units."{PDF}"]\nruntime = ["node_modules"]\n')
    assert list(locked.units("verify", "--strict", expect=0)) == list(locked.units("scan", PDF)) == [PDF]


def test_an_excluded_sample_is_scanned_when_it_is_named(repo):
    repo.skill("samples/evil", body=ATTACK)
    repo.write("skillvouch.toml", 'exclude = ["samples"]\n')
    repo.run("scan", expect=0)
    repo.run("scan", "samples/evil", expect=1)
