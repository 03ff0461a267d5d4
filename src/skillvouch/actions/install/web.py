"""Finding what a web URL that is no repository offers: an index of skills, an archive or a SKILL.md."""

import os
from urllib.parse import urlsplit

from skillvouch.actions.install.address import ARCHIVE_SUFFIXES
from skillvouch.actions.install.archive import check_digest, file_layout, is_archive, is_skill_text
from skillvouch.actions.install.download import Download, DownloadError, download
from skillvouch.actions.install.index import IndexLayout, index_urls, parse_index
from skillvouch.actions.install.layout import Layout
from skillvouch.lock.urls import UrlCheck, without_credentials


def web_layout(url: str, digest: str, scratch: str, check: UrlCheck) -> tuple[Layout, str, str]:
    """The layout, the URL to record as its origin, and the skill that the URL's end may name in an index."""
    path = urlsplit(url).path.rstrip("/")
    is_file = bool(digest) or path.lower().endswith((*ARCHIVE_SUFFIXES, ".md", ".json"))
    under, at_root = ([], []) if is_file else index_urls(url)
    failure = None
    for place in (*under, url, *at_root):
        try:
            found = download(place, check)
        except DownloadError as error:
            if not error.is_answer:
                raise
            failure = error if place == url else failure
            continue
        shown = without_credentials(place)
        if digest:
            check_digest(found.data, digest, shown, "the one asked for")
        if layout := _index(found, scratch, check):
            name = path.rpartition("/")[2]
            if name and not place.startswith(url.rstrip("/")) and layout.has(name):
                return layout, shown, name
            if failure:
                break  # A mistyped address must not stand for whatever else its site offers.
            return layout, shown, ""
        if place == url and (is_file or is_archive(found.data) or is_skill_text(found.data)):
            return file_layout(found.data, shown, scratch), shown, ""
    nothing = DownloadError(
        f"{without_credentials(url)} is no archive or SKILL.md, and its site has no index of skills.",
        "Give the skill's repository, or the link that downloads it.",
    )
    nothing.is_answer = True
    raise failure or nothing


def _index(found: Download, scratch: str, check: UrlCheck) -> Layout | None:
    document = parse_index(found.data)
    return None if document is None else IndexLayout(os.path.join(scratch, "index"), found, document, check)
