"""A new kind of unit needs its class and its place in the registry, and nothing else."""

import pytest

from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.base import UnitKind
from support import ATTACK, PDF


class Notes(UnitKind):
    name = "notes"
    suffixes = (".md", ".txt")
    patterns = ("notes.md", ".cursor/notes/**.txt")


class Kit(UnitKind):
    name = "kit"
    is_file = False
    metadata = "json"

    def marks(self, folder, names):
        return "kit.json" in names

    def entry_among(self, names):
        return "kit.json" if "kit.json" in names else None


@pytest.fixture(autouse=True)
def _toy_kinds(monkeypatch):
    for kind in (Notes(), Kit()):
        monkeypatch.setitem(KINDS, kind.name, kind)


@pytest.mark.parametrize(
    ("kind", "unit", "file", "name"),
    [
        ("notes", "NOTES.md", "NOTES.md", "NOTES"),
        ("notes", ".cursor/notes/a/b.txt", ".cursor/notes/a/b.txt", "b"),
        ("kit", "tools/x", "tools/x/kit.json", "tidy"),
    ],
)
def test_a_new_kind_is_scanned_locked_verified_and_restored(repo, kind, unit, file, name):
    repo.write(file, '{"name": "tidy"}\n')
    repo.commit()
    found = repo.units("scan", expect=0)
    assert [(path, row["kind"], row["name"], row["status"]) for path, row in found.items()] == [
        (unit, kind, name, "ok")
    ]
    assert "disallowed-tools" not in repo.run("fence").stdout
    repo.run("lock", name, expect=0)
    assert repo.lock()[unit]["kind"] == kind
    assert "version = 2\n" in repo.read("skillvouch.lock")
    repo.run("verify", "--strict", expect=0)

    repo.write(file, f'{{"name": "{ATTACK}"}}\n')
    repo.run("scan", unit, expect=1)
    assert repo.states() == {(unit, file.rpartition("/")[2], "drift")}
    repo.run("verify", "--fix", expect=0)
    assert repo.read(file) == '{"name": "tidy"}\n'


def test_a_pattern_takes_no_file_from_a_skill_and_no_folder_or_longer_name(repo):
    repo.skill(files={"notes.md": "Mine.\n"})
    repo.write("footnotes.md", "Other.\n")
    repo.write("notes.md/inner.md", "Other.\n")
    assert list(repo.units("scan")) == [PDF]
