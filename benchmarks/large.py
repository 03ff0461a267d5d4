"""Honest units of 30 MB, made of a corpus's real files. Each must scan to its end in 500 MB. POSIX only.

python benchmarks/large.py CORPUS [WORDS OF A CASE]
"""

import itertools
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from workspace import workspace

BYTES = 30_000_000
MEGABYTES = 500
CASES = {
    "Markdown, many files": (".md",),
    "Markdown, one file": (".md",),
    "Python": (".py",),
    "JavaScript and TypeScript": (".js", ".mjs", ".ts"),
    "shell and PowerShell": (".sh", ".ps1"),
}


def files(corpus: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    """The corpus's files of one kind, repeated until there are enough."""
    paths = sorted(path for path in corpus.rglob("*") if path.suffix in suffixes and path.is_file())
    size = 0
    for number, path in enumerate(itertools.cycle(paths)):
        if size >= BYTES:
            return
        data = path.read_bytes() + b"\n" * (1 + number // len(paths))
        size += len(data)
        yield f"{number // 100}/{number}-{path.name}", data


def main() -> None:
    corpus, wanted, failed = Path(sys.argv[1]), " ".join(sys.argv[2:]), False
    with workspace() as space:
        for label, suffixes in CASES.items():
            if wanted not in label:
                continue
            skill = space.folder / "large"
            contents = dict(files(corpus, suffixes))
            if label.endswith("one file"):
                contents = {"all.md": b"\n".join(contents.values())}
            for name, data in (contents | {"SKILL.md": b"---\nname: a\ndescription: b\n---\n"}).items():
                (skill / name).parent.mkdir(parents=True, exist_ok=True)
                (skill / name).write_bytes(data)
            run = space.metered_scan(skill)
            shutil.rmtree(skill)
            unread = [
                found for found in run.units[0]["findings"] if found["rule"] in ("over-limit", "unreadable")
            ]
            failed |= bool(unread) or run.peak_megabytes > MEGABYTES
            print(f"{run}  {label:28} {len(contents):5,} files", flush=True)
            for found in unread:
                print(f"    {found['file']}: {found['message']}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
