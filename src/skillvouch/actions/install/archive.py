"""A source that is one file: a zip, `.skill` or tar archive, or a lone SKILL.md."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator

from skillvouch.actions.install.address import ARCHIVE_SUFFIXES
from skillvouch.actions.install.layout import TreeLayout
from skillvouch.actions.upload.members import Member, Rejected, archive_members
from skillvouch.actions.upload.unpack import checked
from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import EXECUTABLE_MODE, LINK_MODE, TreeFile
from skillvouch.base.paths import names_git_folder, posix_name
from skillvouch.base.text import decode
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.units.kinds.skill import is_skill_file

_MAGIC = (b"PK\3\4", b"PK\5\6", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


def is_archive(data: bytes) -> bool:
    return data.startswith(_MAGIC) or data[257:262] == b"ustar"


def is_skill_text(data: bytes) -> bool:
    return decode(data[:1024]).lstrip("\ufeff \r\n").startswith("---")


def check_digest(data: bytes, digest: str, source: str, whose: str) -> None:
    if digest_of(data) != digest.lower():
        message = f"{source} has the digest {digest_of(data)}, but {whose} is {digest}."
        raise SkillvouchError(message, "Ask its publisher why it changed.")


def file_layout(data: bytes, source: str, scratch: str, name: str = "") -> TreeLayout:
    """The content of the file from `source`, less a single top folder, in a new folder of `scratch`."""
    if is_archive(data):
        top, members = _members(data, source)
    elif is_skill_text(data):
        top, members = "", {"SKILL.md": Member("SKILL.md", stat.S_IFREG, data)}
    else:
        what = "a web page" if data.lstrip()[:1] == b"<" else "neither an archive nor a SKILL.md"
        remedy = "Give a repository, a zip or tar archive, or a SKILL.md that starts with frontmatter."
        raise SkillvouchError(f"{source} is {what}.", remedy)

    def read(names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        return ((name, members[name].data) for name in names)

    tree = {name: TreeFile(_git_mode(member.mode), name) for name, member in members.items()}
    return TreeLayout(os.path.join(scratch, name or top or folder_name(source)), tree, read)


def folder_name(source: str) -> str:
    """What a source's URL or path calls it."""
    *above, name = re.split(r"[/:\\]", source.partition("?")[0].rstrip("/").removesuffix(".git").rstrip("/"))
    name = above[-1] if above and is_skill_file(name) else name
    name = next((name[: -len(end)] for end in (*ARCHIVE_SUFFIXES, ".md") if name.lower().endswith(end)), name)
    return name[:100] if is_safe_name(name) and not names_git_folder(name) else "source"


def _members(data: bytes, source: str) -> tuple[str, dict[str, Member]]:
    try:
        found = checked(archive_members(data), limits.ARCHIVE_MEMBERS, limits.ARCHIVE_BYTES)
        # Finder's archives carry resource forks, and a zipped checkout its repository.
        members = [m for m in found if not (m.name.startswith("__MACOSX/") or names_git_folder(m.name))]
    except Rejected as rejection:
        _, name, message = rejection.args
        cause = f"{'' if name == '.' else f'{name}: '}{message}".replace("upload", "archive")
        raise SkillvouchError(f"{source} cannot be unpacked. {cause}", "Do not use this source.") from None
    top, *others = {member.name.partition("/")[0] for member in members} or [""]
    top = "" if others or any(member.name == top for member in members) else top
    return top, {posix_name(posixpath.relpath(f"/{m.name}", f"/{top}")): m for m in members}


def _git_mode(mode: int) -> str:
    return LINK_MODE if stat.S_ISLNK(mode) else EXECUTABLE_MODE if mode & stat.S_IXUSR else "100644"
