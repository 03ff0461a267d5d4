import os
import tempfile
import tomllib

from hypothesis import given, settings
from hypothesis import strategies as st

from skillvouch.pipeline import workers
from skillvouch.pipeline.batch import judge_all
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import open_project
from skillvouch.scanner import engine
from support import ATTACK, PDF, ROLEPLAY, ROOT, Repo

CASES = tomllib.loads((ROOT / "fixtures/scan-cases.toml").read_text("utf-8"))["case"]
BODIES = st.lists(st.sampled_from([case["body"] for case in CASES.values()]), max_size=3).map("\n\n".join)


def verdicts(project, jobs=1, **options):
    return list(judge_all(Judge(project, None, **options), project.units(), jobs=jobs))


@settings(max_examples=5)
@given(st.lists(BODIES, min_size=30, max_size=30))
def test_verdicts_are_the_same_with_and_without_the_prefilter_the_cache_and_the_workers(monkeypatch, bodies):
    with tempfile.TemporaryDirectory() as folder:
        for number, body in enumerate(bodies):
            Repo(folder).skill(f"skills/{number // 2}" + "/inner" * (number % 2), body=body)
        project = open_project(folder)
        with monkeypatch.context() as patch:
            patch.setattr(
                "skillvouch.pipeline.content.scan", lambda *given: engine.scan(*given, prefilter=False)
            )
            plain = verdicts(project, use_cache=False)
        assert verdicts(project, use_cache=False) == plain
        assert verdicts(project, jobs=2, use_cache=False) == plain
        assert verdicts(project, jobs=2) == plain
        assert verdicts(project) == plain


def test_a_worker_that_dies_refuses_its_unit_only(repo, monkeypatch):
    for number in range(40):
        repo.skill(f"skills/{number:02}")

    def scan_or_die(snapshot, rules):
        return os._exit(1) if snapshot.unit.path == "skills/17" else engine.scan(snapshot, rules)

    monkeypatch.setattr("skillvouch.pipeline.content.scan", scan_or_die)
    judged = verdicts(open_project(repo.path), jobs=2)
    assert len(judged) == 40 and [verdict.path for verdict in judged if verdict.refused] == ["skills/17"]


def test_large_units_go_first_but_are_reported_in_order(repo):
    for number in range(40):
        repo.skill(f"skills/{number:02}")
    repo.write("skills/20/data/notes.txt", "Dates. " * 50_000)
    repo.write("skills/30/data/notes.txt", "Dates. " * 90_000)
    project = open_project(repo.path)
    first = [[unit.path for unit in task] for task in workers._tasks(project.units(), by_size=True)[:2]]
    assert first == [["skills/30"], ["skills/20"]]
    assert verdicts(project, jobs=2, use_cache=False) == verdicts(project)


def test_a_skill_is_refused_with_any_skill_nested_in_it(repo):
    repo.skill("skills/a")
    repo.skill("skills/a/b")
    repo.skill("skills/a/b/c", body=ATTACK)
    repo.skill("skills/a-b")
    refused = {verdict.path for verdict in verdicts(open_project(repo.path)) if verdict.refused}
    assert refused == {"skills/a", "skills/a/b", "skills/a/b/c"}


def test_size_and_mtime_are_never_trusted(locked):
    locked.run("verify", "--strict", expect=0)
    path = locked.path / PDF / "references/forms.md"
    before = path.stat()
    path.write_bytes(path.read_bytes().swapcase())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    locked.run("verify", "--strict", expect=1)


def test_the_cache_is_keyed_by_settings_and_rebuilt_when_damaged(repo, home):
    repo.skill(body=ROLEPLAY)
    repo.skill("skills/evil", body=ATTACK)
    first = repo.units("scan")
    entries = sorted(path for path in (home / ".cache").rglob("*") if path.is_file())
    contents = [path.read_bytes() for path in entries]
    for damaged in (contents[1:] + contents[:1], [data[:-3] for data in contents]):
        for path, data in zip(entries, damaged, strict=True):
            path.write_bytes(data)
        assert repo.units("scan") == first
    repo.write("skillvouch.toml", '[rules]\nunrestricted-roleplay = "block"\n')
    assert (first[PDF]["status"], repo.units("scan")[PDF]["status"]) == ("warn", "refused")


def test_a_cache_that_cannot_be_written_changes_nothing(repo):
    repo.skill(body=ATTACK)
    repo.run("scan", env={"XDG_CACHE_HOME": str(repo.write("../a-file", ""))}, expect=1)
