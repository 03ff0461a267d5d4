import shutil

import pytest

from sites import Site, zipped
from support import PDF, skill_text


@pytest.fixture
def site():
    with Site() as site:
        site.pages["/pdf.zip"] = zipped({"SKILL.md": skill_text()})
        yield site


@pytest.fixture
def colleague(tmp_path):
    return {"HOME": str(tmp_path / "colleague")}


@pytest.mark.parametrize("arrived", ["cloned", "unpacked"])
def test_a_lock_from_elsewhere_leads_to_loopback_only_once_the_user_has(repo, site, colleague, arrived):
    url = f"{site.url}/pdf.zip"
    repo.git("remote", "add", "origin", "git@git.invalid:acme/app")
    repo.run("add", url, "--yes", expect=0)
    if arrived == "unpacked":
        shutil.rmtree(repo.path / ".git")
    repo.run("outdated", expect=0)
    site.asked.clear()
    assert f"`skillvouch add {url}` once" in repo.run("outdated", env=colleague, expect=2).stderr
    repo.write(f"{PDF}/SKILL.md", skill_text(body="Changed."))
    assert "only the lock names it" in repo.run("verify", "--fix", "--fetch", env=colleague, expect=1).stdout
    assert not site.asked
    repo.run("add", url, env=colleague, expect=2)
    repo.run("verify", "--fix", "--fetch", env=colleague, expect=0)


@pytest.mark.parametrize("origin", ["{private}", "{site}/kit.git"])
def test_a_clones_lock_reaches_neither_a_private_file_nor_a_local_git_server(
    added, source, site, home, origin
):
    (home / "credentials").write_text("---\nkey: inert-secret\n")
    origin = origin.format(private=home / "credentials", site=site.url.replace("http:", "https:"))
    added.git("remote", "add", "origin", "https://git.invalid/acme/app")
    added.write("skillvouch.lock", added.read("skillvouch.lock").replace(source.path.as_uri(), origin))
    done = added.run("update", "--dry-run", "--diff", expect=2)
    assert "only the lock names it" in done.stderr and "inert-secret" not in done.stdout
