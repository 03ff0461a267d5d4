"""The manual's links lead somewhere, and it names every command."""

import re

import pytest

from skillvouch.cli.app import _MODULES
from support import ROOT

DOCS = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]


def prose(page):
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text(encoding="utf-8"))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in DOCS} <= listed


def test_the_pages_that_the_source_names_exist():
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("src/**/*.py"))
    assert set(re.findall(r"(?<![\w/@])docs/([a-z-]+\.md)", source)) <= {page.name for page in DOCS}


def test_the_list_of_commands_is_complete():
    listed = set(re.findall(r"`([a-z]+)", prose(ROOT / "docs/commands.md")))
    assert {command for commands in _MODULES.values() for command in commands} <= listed
