import os
import re

import pytest

import skillvouch
from support import ATTACK, PDF, ROOT, Repo, tree


def test_a_skill_has_its_own_copy_of_its_frontmatter_and_a_digest_of_its_version(locked):
    before = skillvouch.discover(locked.path).activate("pdf").digest
    locked.skill(frontmatter="metadata:\n  tags: [a, 1.0]\n")
    locked.run("lock", expect=0)
    catalog = skillvouch.discover(locked.path)
    catalog.activate("pdf").frontmatter["metadata"].clear()
    skill = catalog.activate("pdf")
    assert skill.frontmatter["metadata"] == {"tags": ["a", "1.0"]}
    assert re.fullmatch("sha256:[0-9a-f]{64}", skill.digest) and skill.digest != before


def test_unpacked_files_are_the_verified_ones_in_their_places_and_private(locked):
    locked.skill(body="Read ../_shared/style.md first.")
    locked.write(".claude/skills/_shared/style.md", "Be brief.\n")
    locked.link(f"{PDF}/bin", "scripts")
    locked.run("lock", expect=0)
    skill, approved = skillvouch.discover(locked.path).activate("pdf"), tree(locked.path / ".claude/skills")
    locked.write(f"{PDF}/scripts/fill.py", ATTACK)
    with pytest.raises(KeyError), skill.unpacked() as folder:
        private = folder.parent.parent
        assert folder.name == "pdf" and tree(folder.parent) == approved
        assert os.listdir(private) == ["skills"] and private.stat().st_mode & 0o777 == 0o700
        raise KeyError
    assert not private.exists()


def test_the_library_names_the_rules_that_the_project_lowered(locked):
    assert skillvouch.discover(locked.path).lowered_rules == ()
    locked.write("skillvouch.toml", '[rules]\nignore-instructions = "off"\n')
    catalog = skillvouch.discover(locked.path)
    lowered = (("ignore-instructions", "block", "off"),)
    assert catalog.lowered_rules == catalog.activate("pdf").lowered_rules == lowered


def test_the_examples_in_the_docs_run(locked, monkeypatch, capsys):
    Repo(locked.path / "uploads").skill("42", body=ATTACK)
    monkeypatch.chdir(locked.path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    exec("\n".join(examples), {})
    printed = capsys.readouterr().out
    assert "Fill in PDF forms." in printed and "pdf sha256:" in printed and "ignore-instructions" in printed
