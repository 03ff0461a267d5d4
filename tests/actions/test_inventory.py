import json
import subprocess

import pytest

from support import PDF, Repo


@pytest.fixture
def checkouts(tmp_path):
    """`app` has a skill from `upstream`, `edited` has changed its copy, and `group/own` has its own."""
    upstream = Repo.create(tmp_path / "upstream")
    upstream.skill("skills/pdf")
    top = Repo(tmp_path / "my checkouts")
    top.commit_id = upstream.commit()
    for name in ("app", "edited"):
        Repo.create(top.path / name).run("add", upstream.path.as_uri(), "--yes", expect=0)
    for name in ("edited", "group/own"):
        repo = Repo.create(top.path / name)
        repo.skill(body=f"Of {name}.")
        repo.run("lock", expect=0)
    return top


def by_project(top, *arguments, **options):
    units = top.json("inventory", *arguments, **options)["units"]
    return {unit["project"].removeprefix(f"{top.path}/"): unit for unit in units}


def test_where_a_skill_is_and_at_which_commit(checkouts):
    units = by_project(checkouts, expect=0)
    assert list(units) == ["app", "edited", "group/own"]
    assert {(unit["path"], unit["name"], unit["kind"]) for unit in units.values()} == {(PDF, "pdf", "skill")}
    assert units["app"]["origin"]["commit"] == units["edited"]["origin"]["based_on"] == checkouts.commit_id
    assert not units["edited"]["origin"]["commit"] and units["group/own"]["origin"] is None
    lines = checkouts.run("inventory", expect=0).stdout.splitlines()
    (line,) = (line for line in lines if units["app"]["digest"] in line)
    assert line.startswith("app ") and checkouts.commit_id[:12] in line
    assert lines[-1] == "3 locked units in 3 projects."


def test_which_projects_are_found(checkouts, tmp_path):
    lock = checkouts.read("app/skillvouch.lock")
    for folder in ("app/node_modules/x", f"app/{PDF}", "app/packages/web", tmp_path / "far"):
        checkouts.write(f"{folder}/skillvouch.lock", lock)
    checkouts.link("linked", tmp_path / "far")
    checkouts.link("loop", checkouts.path)
    assert set(by_project(checkouts, ".", "app")) == {
        *("app", "app/packages/web", "edited", "group/own", str(tmp_path / "far"))
    }
    assert list(by_project(checkouts, cwd="edited/.claude")) == ["edited"]
    assert "is not a folder" in checkouts.run("inventory", "nowhere", expect=2).stderr


def test_the_digest_is_what_a_policy_denies(checkouts):
    app = Repo(checkouts.path / "app")
    app.write("skillvouch.toml", f'[policy]\ndeny = ["{by_project(checkouts)["app"]["digest"]}"]\n')
    app.run("verify", "--strict", expect=1)


def test_only_a_valid_signature_names_an_approver(checkouts, tmp_path):
    key, app = tmp_path / "key", Repo(checkouts.path / "app")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    app.write("approvers", f"ada@example.invalid {key.with_suffix('.pub').read_text()}")
    app.write("skillvouch.toml", '[policy]\napprovers = "approvers"\n')
    app.run("lock", "--sign", key, "--yes", expect=0)
    assert [unit["approved_by"] for unit in by_project(checkouts).values()] == [
        "ada@example.invalid",
        None,
        None,
    ]
    app.write("skillvouch.lock", app.read("skillvouch.lock").replace(checkouts.commit_id, "0" * 40))
    assert by_project(checkouts)["app"]["approved_by"] is None


def test_a_broken_project_is_named_and_hides_no_other(checkouts):
    checkouts.write("app/skillvouch.lock", "[")
    checkouts.write("edited/skillvouch.toml", "[")
    assert list(by_project(checkouts, expect=2)) == ["edited", "group/own"]
    done = checkouts.run("inventory", expect=2)
    assert "app/skillvouch.lock" in done.stderr and "edited/skillvouch.toml" in done.stderr
    assert "Incomplete" in done.stdout


def test_the_users_own_units(repo, home):
    Repo(home).skill()
    repo.run("--user", "lock", expect=0)
    assert [(unit["project"], unit["path"]) for unit in repo.json("--user", "inventory")["units"]] == [
        (str(home), PDF)
    ]


def test_an_edited_skill_has_its_origin_as_an_ancestor(checkouts):
    app, edited, own = json.loads(checkouts.run("inventory", "--format", "cyclonedx").stdout)["components"]
    assert app["version"] == edited["pedigree"]["ancestors"][0]["version"] == checkouts.commit_id
    assert not {"version", "externalReferences"} & {*edited, *own}
    assert f"sha256:{app['hashes'][0]['content']}" == by_project(checkouts)["app"]["digest"]


def test_cyclonedx_is_valid(checkouts, tmp_path):
    validation = pytest.importorskip("cyclonedx.validation.json")
    from cyclonedx.schema import SchemaVersion

    lock, url = checkouts.read("app/skillvouch.lock"), (tmp_path / "upstream").as_uri()
    urls = ("git@git.invalid:a b/c.git", "../ü 100%", "C:\\\\skills", "https://x.invalid/a[1]#b#c", "a b://[")
    for number, odd in enumerate(urls):
        checkouts.write(f"odd {number}/skillvouch.lock", lock.replace(url, odd))
    checkouts.write("broken/skillvouch.lock", "[")
    document = checkouts.run("inventory", "--format", "cyclonedx", expect=2).stdout
    assert len(json.loads(document)["components"]) == 3 + len(urls)
    assert validation.JsonStrictValidator(SchemaVersion.V1_6).validate_str(document) is None
