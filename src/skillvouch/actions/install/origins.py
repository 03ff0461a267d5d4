"""Looking for locked bytes at a skill's origin."""

from collections.abc import Iterable, Iterator

from skillvouch.actions.install.source import open_origin
from skillvouch.base.digests import digest_of
from skillvouch.lock.compare import other_line_endings
from skillvouch.lock.entry import Origin
from skillvouch.lock.sources import smallest_blobs
from skillvouch.pipeline.project import Project


def files_at_origin(project: Project, origin: Origin) -> Iterator[bytes]:
    """The skill's own files at the locked commit first. The rest is fetched only if it is read."""
    with open_origin(project, origin, origin.commit) as source:
        layout = source.layout
        for path in dict.fromkeys((origin.path or ".", "." if origin.commit else origin.path or ".")):
            layout.fill([path])
            yield from layout.contents(path)


def ever_held(project: Project, origin: Origin, digests: Iterable[str]) -> bool:
    """Whether the origin has all of these bytes, or a repository ever had them, under any path."""
    wanted = set(digests)
    with open_origin(project, origin) as source:
        if source.remote:
            repository = source.remote.history(blobs=True)
            files: Iterable[bytes] = (data for _, data in repository.blobs(smallest_blobs(repository)))
        else:
            source.layout.fill([origin.path or "."])
            files = source.layout.contents(origin.path or ".")
        for data in files:
            wanted.difference_update(map(digest_of, {data, *other_line_endings(data)}))
    return not wanted
