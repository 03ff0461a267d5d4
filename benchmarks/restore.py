"""Lock a whole corpus, damage 50 skills, and check that exactly those are caught and restored.

python benchmarks/restore.py CORPUS
"""

import os
import random
import sys
from pathlib import Path

from workspace import SKILLVOUCH, Workspace, copy, workspace

import skillvouch

DAMAGED = 50


def damage(project: Path, skills: dict[str, list[str]]) -> set[tuple[str, str, str]]:
    """Edit, delete, add and chmod in turn. Gives what `verify --integrity` should name."""
    rng, expected = random.Random(1), set()
    for number, (skill, files) in enumerate(skills.items()):
        name = rng.choice(files)
        path = project / skill / name
        state = ("drift", "missing", "untracked", "mode")[number % 4]
        if state == "drift":
            path.write_bytes(path.read_bytes() + b"\nAn edit.\n")
        elif state == "missing":
            path.unlink()
        elif state == "untracked":
            name = "added.md"
            (project / skill / name).write_text("An addition.\n")
        else:
            path.chmod(path.stat().st_mode ^ 0o111)
        expected.add((skill, name, state))
    return expected


def refused_at_activation(project: Path, paths: list[str]) -> set[str]:
    catalog, refused = skillvouch.discover(project), set()
    for path in paths:
        try:
            catalog.activate(f"./{path}")
        except skillvouch.Refused:
            refused.add(path)
    return refused


def check(label: str, holds: bool) -> None:
    print(f"{'ok    ' if holds else 'FAILED'} {label}", flush=True)
    if not holds:
        sys.exit(1)


def play(space: Workspace, corpus: Path) -> None:
    project = space.folder / "project"
    copy(corpus, project)
    space.git("init", "-q", cwd=project)
    space.git("add", "-Af", cwd=project)
    space.git("commit", "-qm", "The corpus", cwd=project)
    seconds = space.run(SKILLVOUCH, "lock", cwd=project).seconds
    space.git("add", "-Af", cwd=project)
    space.git("commit", "-qm", "The lock", cwd=project)
    units = skillvouch.discover(project).units
    locked = [unit for unit in units if not unit.integrity]
    skills = [unit for unit in locked if unit.kind == "skill"]
    print(
        f"Locked {len(locked):,} of {len(units):,} units, {len(skills):,} of them skills, in {seconds:.0f} s."
    )
    paths = [f"./{unit.path}" for unit in locked]
    check(
        "verify --strict passes on all that locked",
        space.report("verify", "--strict", *paths, cwd=project)["ok"],
    )

    # A skill with links, or nested in another, would rightly take a second unit down with it.
    tied = {at for unit in skills for at in unit.unit.nested}
    reached = {os.path.realpath(Path(u.unit.folder, link)) for u in units for link in u.results.current.links}
    alone = [u for u in skills if not u.results.current.links and u.unit.location not in tied]
    alone = [
        u for u in alone if not any(f"{target}/".startswith(f"{u.unit.location}/") for target in reached)
    ]
    chosen = {u.path: list(u.results.current.resources) for u in random.Random(1).sample(alone, DAMAGED)}
    expected = damage(project, chosen)
    report = space.report("verify", "--integrity", *paths, cwd=project)
    named = {
        (unit["path"], row["file"], row["state"]) for unit in report["units"] for row in unit["integrity"]
    }
    check(f"verify --integrity names exactly the {DAMAGED} damaged files", named == expected)
    refused = refused_at_activation(project, [unit.path for unit in skills])
    check(f"activation refuses exactly those, of {len(skills):,} skills", refused == set(chosen))

    elsewhere, clone = Workspace(space.folder / "elsewhere"), space.folder / "clone"
    space.git("clone", "-q", project, clone, cwd=space.folder)
    damage(clone, chosen)
    fixed = elsewhere.report("verify", "--fix", *paths, cwd=clone)
    check(
        f"verify --fix in a fresh clone, with an empty HOME, makes {len(fixed['repairs'])} repairs",
        fixed["ok"],
    )
    check(
        "the clone's tree is identical again", not space.git("status", "--porcelain", "--ignored", cwd=clone)
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with workspace() as scratch:
        for variable in [name for name in os.environ if name.startswith("XDG_")]:
            del os.environ[variable]
        os.environ["HOME"] = str(scratch.home)
        play(scratch, Path(sys.argv[1]))
