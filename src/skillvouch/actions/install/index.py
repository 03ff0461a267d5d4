"""A site's well-known index of skills. Only the skills that are needed are downloaded."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from skillvouch.actions.install.archive import check_digest, file_layout
from skillvouch.actions.install.download import Download, download
from skillvouch.actions.install.layout import Layout, TreeLayout
from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import TreeFile
from skillvouch.base.text import decode
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.lock.urls import UrlCheck, without_credentials
from skillvouch.units.export import write_new
from skillvouch.units.kinds.skill import holds_skill

_PLACES = (".well-known/agent-skills/index.json", ".well-known/skills/index.json")
_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")
_DIGEST = re.compile(r"sha256:[0-9a-fA-F]{64}")


def index_urls(url: str) -> tuple[list[str], list[str]]:
    """Where an index for this URL may be: under its path, and else at its host's root."""
    parts = urlsplit(url)._replace(query="", fragment="")
    path = parts.path.rstrip("/")
    at_root = [parts._replace(path=f"/{place}").geturl() for place in _PLACES]
    if inside := re.match(r".*/\.well-known/(?:agent-)?skills(?=/|$)", path):
        return [parts._replace(path=f"{inside[0]}/index.json").geturl()], []
    under = [parts._replace(path=f"{path}/{place}").geturl() for place in _PLACES]
    return under, at_root if path else []


def parse_index(data: bytes) -> dict[str, Any] | None:
    """None if it is none: many sites answer every path with a page."""
    try:
        document = json.loads(decode(data))
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) and isinstance(document.get("skills"), list) else None


class IndexLayout(Layout):
    """Each skill in a folder of its name."""

    def __init__(self, folder: str, index: Download, document: dict[str, Any], check: UrlCheck) -> None:
        super().__init__(folder)
        self._url, self._shown, self._check = index.url, without_credentials(index.url), check
        self._has_digests = "$schema" in document
        if self._has_digests and document["$schema"] != _SCHEMA:
            message = f"{self._shown} is an index of an unknown format, {str(document['$schema'])[:200]}."
            raise SkillvouchError(message, "Upgrade skillvouch, or give a skill's own URL.")
        if len(document["skills"]) > limits.ARCHIVE_MEMBERS:
            message = f"{self._shown} lists more than {limits.ARCHIVE_MEMBERS:,} skills."
            raise SkillvouchError(message, "Give a skill's own URL.")
        self._entries: dict[str, dict[str, Any]] = {}
        self._filled: set[str] = set()
        self._bytes = 0
        for number, entry in enumerate(document["skills"], 1):
            name = entry.get("name") if isinstance(entry, dict) else None
            if isinstance(name, str) and _NAME.fullmatch(name) and name not in self._entries:
                self._entries[name] = entry
            else:
                self.warnings.append(f"Entry {number} of the index has no valid name of its own.")
        os.makedirs(folder)

    def outline(self) -> None:
        for name in self._entries:
            if not os.path.lexists(self.location(name)):
                write_new(self.location(f"{name}/SKILL.md"), b"", False)

    def has(self, path: str) -> bool:
        return path in self._entries or super().has(path)

    def fill(self, paths: Iterable[str]) -> None:
        names = {path.partition("/")[0] for path in paths}
        for name in self._entries:
            if name not in self._filled and not names.isdisjoint((name, ".")):
                shutil.rmtree(self.location(name), ignore_errors=True)
                self._fill_skill(name)
                self._filled.add(name)

    def _fill_skill(self, name: str) -> None:
        entry = self._entries[name]
        (self._packed(name, entry) if self._has_digests else self._loose(name, entry)).fill(["."])
        if not holds_skill(self.location(name)):
            raise self._bad_entry(name, "has no SKILL.md at its top")

    def _packed(self, name: str, entry: dict[str, Any]) -> Layout:
        url, digest = entry.get("url"), entry.get("digest")
        if entry.get("type") not in ("skill-md", "archive") or not isinstance(url, str):
            raise self._bad_entry(name, "has no `url`, or an unknown `type`")
        if not (isinstance(digest, str) and _DIGEST.fullmatch(digest)):
            raise self._bad_entry(name, "has no SHA-256 `digest`")
        url, data = self._download(name, url)
        check_digest(data, digest, url, "the index's")
        layout = file_layout(data, url, self.folder, name)
        layout.bytes_written = self._bytes
        layout.fill(["."])
        self._bytes = layout.bytes_written
        return layout

    def _loose(self, name: str, entry: dict[str, Any]) -> Layout:
        """The first format lists each file, and no digests."""
        files = entry.get("files")
        if not (isinstance(files, list) and 0 < len(files) <= limits.ARCHIVE_MEMBERS):
            raise self._bad_entry(name, "has no list of `files`, or too long a one")
        if not all(isinstance(file, str) and is_safe_name(file) and "\\" not in file for file in files):
            raise self._bad_entry(name, "lists a file outside its folder")
        content, before = {}, self._bytes
        for file in files:
            content[file] = self._download(name, quote(f"{name}/{file}", errors="replace"))[1]
            if self._bytes - before > limits.ARCHIVE_BYTES:
                raise self._bad_entry(name, f"has more than {limits.ARCHIVE_BYTES:,} bytes")
        tree = {file: TreeFile("100644", file) for file in content}
        return TreeLayout(self.location(name), tree, lambda ids: ((file, content[file]) for file in ids))

    def _download(self, name: str, relative: str) -> tuple[str, bytes]:
        if self._bytes > limits.SOURCE_BYTES:
            message = f"The skills of {self._shown} have more than {limits.SOURCE_BYTES:,} bytes."
            raise SkillvouchError(message, "Choose fewer with --skill.")
        try:
            url = urljoin(self._url, relative)
        except ValueError:
            raise self._bad_entry(name, "has a `url` that is none") from None
        data = download(url, self._check, self._url).data
        self._bytes += len(data)
        return without_credentials(url), data

    def _bad_entry(self, name: str, fault: str) -> SkillvouchError:
        return SkillvouchError(f"In {self._shown}, the skill {name} {fault}.", "Tell its publisher.")
