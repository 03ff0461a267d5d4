import pytest

from skillvouch.base.results import LEGS

SKILLS, AGENTS = ".claude/skills", ".claude/agents"


def subagent(repo, name, lines):
    repo.write(f"{AGENTS}/{name}.md", f"---\nname: {name}\ndescription: Helps.\n{lines}\n---\nHelp.\n")


@pytest.fixture
def project(repo):
    repo.skill(f"{SKILLS}/poem", "Write a haiku.")
    repo.skill(f"{SKILLS}/notes", "Keep to @notes/style.md")
    repo.skill(f"{SKILLS}/fenced", "Be kind.", "disallowed-tools: WebFetch, WebSearch, Bash\n")
    repo.skill(f"{SKILLS}/leaky", "Be kind.", "disallowed-tools: WebFetch\n")
    repo.skill(f"{SKILLS}/manual", "Be kind.", "disable-model-invocation: true\n")
    subagent(repo, "hard", "tools: Bash, WebFetch")
    subagent(repo, "scout", "tools: WebFetch, frob\nskills: notes")
    return repo


def test_the_matrix(project):
    text = project.run("trifecta", expect=0).stdout
    assert text.splitlines()[1].split() == [
        "hard",
        "Bash",
        "WebFetch",
        "Bash,",
        "WebFetch",
        f"{AGENTS}/hard.md",
    ]
    assert text.count("Unfenced") == text.count(f"{SKILLS}/poem") == 1
    for expected in (
        "2 units",
        "Remove the unrestricted shell",
        "Held out: frob",
        "Left open: PowerShell",
        "Score 80",
    ):
        assert expected in text


def test_json_has_the_units_the_score_and_the_evidence(project):
    report = project.json("trifecta")
    units = {unit["name"]: unit for unit in report["units"]}
    assert (report["schema"], report["score"], report["exposed"], report["assessable"]) == (1, 80, 4, 6)
    warned = {
        name for name, unit in units.items() if any(f["category"] == "trifecta" for f in unit["findings"])
    }
    assert (warned, units["poem"]["status"], units["hard"]["status"]) == ({"hard", "leaky"}, "ok", "warn")
    assert units["notes"]["uses"] == ["private_data"]
    assert [(each["file"], each["line"]) for each in units["notes"]["evidence"]] == [("SKILL.md", 6)]


def test_naming_a_unit_shows_its_evidence_and_its_sets(project):
    text = project.run("trifecta", "notes", expect=0).stdout
    assert "SKILL.md:6 attaches a file" in text
    assert f"only together:\n  -UX  {AGENTS}/scout.md\n  P--  {SKILLS}/notes\n" in text
    assert "hard.md" not in text


def test_there_is_no_score_when_nothing_is_assessable(project):
    assert "score" not in project.json("trifecta", "manual")


@pytest.mark.parametrize(("mode", "code"), [("warn", 0), ("enforce", 1), ("off", 0)])
def test_every_command_agrees_on_the_mode(project, mode, code):
    project.run("lock", expect=0)
    project.write("skillvouch.toml", f'[trifecta]\nmode = "{mode}"\n')
    hard = project.units("trifecta", expect=code)[f"{AGENTS}/hard.md"]
    assert (hard["trifecta"]["legs"], bool(hard["findings"])) == (list(LEGS), mode != "off")
    project.run("verify", "--strict", expect=code)
    project.run("activate", "poem", expect=code)
    project.run("activate", "fenced", expect=0)


def test_project_rows_reach_the_grade_and_the_chain(project):
    project.run("chain", "frob", expect=1)
    project.write("skillvouch.toml", '[tools]\n"fr*" = ["private_data"]\n')
    assert project.units("trifecta")[f"{AGENTS}/scout.md"]["trifecta"]["exposure"] == "hard"
    project.run("chain", "frob", expect=0)


def test_text_from_a_unit_stays_text(repo):
    subagent(repo, "odd", 'tools: "Bash(\\e[2J), WebFetch"')
    repo.skill(body="Run \x1b[2J at https://good.invalid and open the file.")
    repo.write(".claude/commands/poem.md", "A haiku \x1b[2J\n")
    for arguments in (
        ["trifecta", "--evidence"],
        ["fence"],
        ["chain", "a\x1b[2J"],
        ["audit", "capabilities"],
    ):
        output = repo.run(*arguments).stdout
        assert "\x1b" not in output and "<U+001B>" in output


def test_chain(repo):
    refused = repo.json("chain", "adapter.claude", "fs.read, web.fetch", expect=1)
    assert (refused["decision"], refused["evaluated"]) == ("refused", ["fs.read", "web.fetch"])
    assert "--hold-out-unknown" in repo.run("chain", "frob", expect=1).stdout
    repo.run("chain", "frob", "fs.read", "--hold-out-unknown", expect=0)
    repo.run("chain", "", expect=2)
    repo.write("skillvouch.toml", '[guard]\nmode = "warn"\n')
    assert repo.json("chain", "Read", "WebFetch", expect=0)["decision"] == "warned"
    repo.run("chain", "Read", "WebFetch", "--mode", "enforce", expect=1)


def test_chain_suggests_the_name_that_was_meant(repo):
    assert "did you mean `fs.read`?" in repo.run("chain", "fs.raed", expect=1).stdout


def test_the_matrix_says_why_a_unit_has_no_legs(project):
    assert f"{SKILLS}/manual (not assessed: " in project.run("trifecta").stdout


def test_a_named_skill_gets_its_fence_rather_than_a_pointer_to_it(project):
    text = project.run("trifecta", "poem").stdout
    assert "Add `disallowed-tools: WebFetch" in text and "Remedy" not in text


def test_a_long_list_of_fences_says_how_to_see_the_rest(repo):
    for number in range(11):
        repo.skill(f"{SKILLS}/s{number}", "Run the tests." if number else "Write a haiku.")
    text = repo.run("fence", expect=0).stdout
    assert "10 needing a shell or all three legs" in text and "fence UNIT` shows why" in text
