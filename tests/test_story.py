"""A team's whole workflow, with local repositories."""

import pytest

from support import ATTACK, PDF, Repo, tree

pytestmark = pytest.mark.real_process


def test_from_nothing_to_a_colleagues_restored_clone(repo, tmp_path):
    vendor = Repo.create(tmp_path / "vendor")

    def publish(body):
        vendor.skill("skills/pdf", body=body, files={"scripts/fill.py": "print('fill')\n"})
        vendor.commit()

    publish("Fill in forms.")
    repo.run("init", expect=0)
    repo.run("add", vendor.path.as_uri(), input="y\n", expect=0)
    repo.run("verify", "--strict", expect=0)
    repo.commit("Add a skill")

    # A harmless update is reviewed and taken.
    publish("Fill in forms. See https://docs.vendor.invalid.")
    assert "new host: docs.vendor.invalid" in repo.run("update", input="y\n", expect=0).stdout
    repo.commit("Update it")

    # A hostile one is refused.
    publish(f"Fill in forms.\n\n<!-- {ATTACK} -->")
    assert "ignore-instructions" in repo.run("update", "--yes", expect=1).stdout
    assert repo.git("status", "--porcelain") == ""

    # A false alarm is waived.
    repo.skill(".claude/skills/workshop", body=f"Slide 3:\n\n{ATTACK}")
    repo.run("lock", expect=1)
    repo.run("waive", "workshop", "ignore-instructions", "--reason", "A slide in our training.", expect=0)
    repo.run("lock", expect=0)
    repo.commit("Add the workshop")

    # A pull request that waives its own attack fails.
    repo.git("checkout", "-qb", "attack")
    repo.skill(body=ATTACK)
    repo.run("waive", "pdf", "ignore-instructions", "--reason", "Trust me.", expect=0)
    repo.run("lock", expect=0)
    repo.commit("Tidy up")
    units = repo.units("verify", "--strict", "--base", "main", expect=1)
    assert {path: unit["status"] for path, unit in units.items()} == {
        PDF: "refused",
        ".claude/skills/workshop": "ok",
    }

    # A colleague's clone is restored, though the vendor's skill is not committed.
    repo.git("checkout", "-q", "main")
    approved = tree(repo.path / ".claude")
    repo.git("rm", "-rq", PDF)
    repo.git("commit", "-qm", "Keep only the lock")
    clone, colleague = repo.clone(tmp_path / "clone", "--depth=1"), {"HOME": str(tmp_path / "colleague")}
    clone.run("verify", "--strict", env=colleague, expect=1)
    clone.run("verify", "--fix", "--fetch", "--strict", env=colleague, expect=0)
    assert tree(clone.path / ".claude") == approved
    assert "docs.vendor.invalid" in clone.run("activate", "pdf", env=colleague, expect=0).stdout
