from support import ATTACK, PDF, tree


def test_init_gates_a_project_and_keeps_what_is_there(repo, tmp_path):
    repo.skill()
    repo.write("my plugin/commands/go.md", "---\ndescription: Goes.\n---\n")
    repo.write(".gitattributes", "* text=auto")
    output = repo.run("init", expect=0).stdout
    assert "verify --strict" in output and "hook install" in output
    assert repo.read(".gitattributes").startswith("* text=auto\n")
    repo.commit()
    repo.clone(tmp_path / "windows", "-c", "core.autocrlf=true").run("verify", "--strict", expect=0)


def test_the_examples_in_the_config_are_valid(repo):
    repo.skill()
    repo.run("init", expect=0)
    lines = repo.read("skillvouch.toml").splitlines()
    examples = [line for line in lines if " = " in line or line.startswith(("# [", "["))]
    repo.write("skillvouch.toml", "\n".join(line.removeprefix("# ") for line in examples))
    repo.run("verify", "--strict", expect=0)


def test_a_second_init_approves_nothing(repo):
    repo.skill()
    repo.run("init", expect=0)
    repo.skill(body="Edited.")
    before = tree(repo.path)
    repo.run("init", expect=0)
    assert tree(repo.path) == before


def test_init_locks_the_rest_when_a_unit_is_refused(repo):
    repo.skill()
    repo.skill("skills/evil", body=ATTACK)
    repo.run("init", expect=1)
    assert list(repo.lock()) == [PDF]
