import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.merge import Sides
from support import PDF, Repo

MAIL, NOTES, SHEETS = (f".claude/skills/{name}" for name in ("mail", "notes", "sheets"))


def on_branch(repo, branch, change):
    repo.git("checkout", "-q", "-B", branch, *(["main"] if branch != "main" else []))
    change()
    repo.run("lock", "--prune", expect=0)
    repo.commit("Fix #12")
    repo.git("checkout", "-q", "main")


def conflict(repo, *command):
    subprocess.run(["git", *command], cwd=repo.path, capture_output=True)
    assert "<<<<<<<" in repo.read("skillvouch.lock")


@pytest.fixture
def two_adds(locked, tmp_path):
    upstream = Repo.create(tmp_path / "upstream")
    upstream.skill("mail")
    upstream.commit()
    on_branch(locked, "other", lambda: locked.run("add", upstream.path.as_uri(), "--yes", expect=0))
    on_branch(locked, "main", lambda: locked.skill(NOTES))
    return locked


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_two_added_units_are_both_kept_with_their_origins(two_adds, command, style):
    conflict(two_adds, "-c", f"merge.conflictStyle={style}", command, "other")
    assert "skillvouch lock" in two_adds.run("verify", expect=2).stderr
    assert two_adds.json("lock", expect=0)["merged"] == [MAIL, NOTES]
    assert two_adds.lock()[MAIL]["origin"]["url"].endswith("upstream")
    assert two_adds.read("skillvouch.lock").startswith("version = 1\n")
    assert "#" not in two_adds.read("skillvouch.lock")
    two_adds.run("verify", "--strict", expect=0)


def test_merging_approves_nothing_that_neither_side_did(two_adds):
    conflict(two_adds, "merge", "other")
    two_adds.skill(SHEETS)
    two_adds.skill(PDF, "Something else.")
    two_adds.run("lock", expect=0)
    assert two_adds.states() == {(SHEETS, "SKILL.md", "unlocked"), (PDF, "SKILL.md", "drift")}


def test_markers_that_were_staged_still_merge(two_adds):
    conflict(two_adds, "merge", "other")
    two_adds.git("add", "-A")
    two_adds.run("lock", expect=0)
    assert set(two_adds.lock()) == {MAIL, NOTES, PDF}


def test_markers_without_the_sides_are_an_error_and_stay(two_adds, tmp_path):
    conflict(two_adds, "merge", "other")
    two_adds.commit()
    clone = two_adds.clone(tmp_path / "clone")
    assert "no longer has the two sides" in clone.run("lock", expect=2).stderr
    assert clone.read("skillvouch.lock") == two_adds.read("skillvouch.lock")


def test_a_removal_wins_over_a_change(locked):
    on_branch(locked, "other", lambda: locked.skill(PDF, "Changed."))
    on_branch(locked, "main", lambda: locked.git("rm", "-rq", PDF))
    conflict(locked, "merge", "other")
    assert locked.json("lock", expect=1)["pruned"] == [PDF]
    assert locked.lock() == {}


def test_a_unit_changed_on_both_sides_is_refused_until_it_is_named(locked):
    on_branch(locked, "other", lambda: locked.skill(PDF, "Theirs."))
    on_branch(locked, "main", lambda: locked.skill(PDF, "Ours."))
    conflict(locked, "merge", "other")
    locked.git("checkout", "--ours", PDF)
    assert locked.json("lock", expect=1)["unmerged"] == [PDF]
    assert f"skillvouch lock {PDF}" in locked.run("lock", expect=1).stdout
    locked.run("verify", "--strict", expect=1)
    assert "Both sides of a merge" in locked.run("activate", "pdf", expect=1).stderr
    locked.run("lock", "pdf", expect=0)
    locked.run("verify", "--strict", expect=0)
    assert locked.read("skillvouch.lock").startswith("version = 1\n")


def test_the_origin_follows_the_side_whose_bytes_were_kept(locked, tmp_path):
    def add(name):
        upstream = Repo.create(tmp_path / name)
        upstream.skill("mail", f"From {name}.")
        upstream.commit()
        locked.run("add", upstream.path.as_uri(), "--yes", expect=0)

    on_branch(locked, "other", lambda: add("theirs"))
    on_branch(locked, "main", lambda: add("ours"))
    conflict(locked, "merge", "other")
    locked.git("checkout", "--theirs", MAIL)
    locked.run("lock", "mail", expect=0)
    assert locked.lock()[MAIL]["origin"]["url"].endswith("theirs")


entries = st.builds(
    Entry,
    st.just("skill"),
    st.sampled_from([{"SKILL.md": "a"}, {"SKILL.md": "b"}, {"SKILL.md": "a", "x": "b"}]),
    revision=st.sampled_from(["", "r"]),
    origin=st.sampled_from([None, Origin("u")]),
    signatures=st.sampled_from([(), ("s",), ("t",)]),
)
locks = st.dictionaries(st.sampled_from("ab"), entries)


@given(locks, locks, locks)
def test_a_merge_approves_only_what_one_side_approved_whole(base, ours, theirs):
    def approved(lock):
        return {path: (e.resources, e.origin, e.signatures) for path, e in lock.items() if not e.unmerged}

    merged = Sides(base, ours, theirs).merged()
    assert approved(merged) == approved(Sides(base, theirs, ours).merged())
    assert merged.keys() == {*ours, *theirs} - (base.keys() - (ours.keys() & theirs.keys()))
    for path, (*approval, _) in approved(merged).items():
        assert approval in [
            [side[path].resources, side[path].origin] for side in (ours, theirs) if path in side
        ]


@pytest.mark.parametrize("runtime", [(), ("cache", "state")])
def test_a_new_signature_keeps_the_runtime_paths_that_it_names(runtime):
    old = {PDF: Entry("skill", {"SKILL.md": "sha256:"}, signatures=("old",), runtime=("state",))}
    new = {PDF: old[PDF]._replace(signatures=("new",), runtime=runtime)}
    assert Sides(old, old, new).merged() == Sides(old, new, old).merged() == new
