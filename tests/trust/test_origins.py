import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.trust.origins import matches, may_match

OURS = ["https://git.example.invalid/skills/*"]


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example.invalid/skills/pdf",
        "HTTPS://user:token@GIT.example.invalid.:443//Skills/./pdf.git/",
        "https://git.example.invalid/%73kills/pdf?x=1#y",
        "ssh://git@git.example.invalid:22/skills/group/pdf.git",
        "git@git.example.invalid:skills/pdf.git",
        "git.example.invalid:/skills/pdf",
    ],
)
def test_every_spelling_of_a_place_matches(url):
    assert matches(url, OURS) and may_match(url, OURS)


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example.invalid/skills-2/pdf",
        "https://git.example.invalid.evil.invalid/skills/pdf",
        "https://git.example.invalid@evil.invalid/skills/pdf",
        "https://evil.invalid/git.example.invalid/skills/pdf",
        "https://evil.invalid/x?https://git.example.invalid/skills/pdf",
        "/git.example.invalid/skills/pdf",
        "evil.invalid:x@git.example.invalid:skills/pdf",
    ],
)
def test_another_place_does_not(url):
    assert not matches(url, OURS) and not may_match(url, OURS)


@pytest.mark.parametrize(
    "url",
    [
        "http://git.example.invalid/skills/pdf",
        "https://git.example.invalid:8443/skills/pdf",
        "https://git.example.invalid/skills/../evil",
        "https://git.example.invalid/skills/%2e%2e/evil",
        "https://git.example.invalid/skills/%252e%252e/evil",
        "https://git.example.invalid/skills/..;/evil",
        "https://git.example.invalid/skills/..\\evil",
        "ssh://git.example.invalid/skills/x?/../../evil",
        "https://evil.invalid#@git.example.invalid/skills/pdf",
        "https://evil.invalid\\@git.example.invalid/skills/pdf",
        "https://git.example.invalid/skills/pdf\n",
        "ssh://evil.invalid%2Fx@git.example.invalid/skills/pdf",
        "ssh://[evil.invalid]@git.example.invalid/skills/pdf",
        "[evil.invalid]@git.example.invalid:skills/pdf",
    ],
)
def test_a_doubtful_url_is_neither_allowed_nor_let_past_a_ban(url):
    assert not matches(url, OURS) and may_match(url, OURS)


@pytest.mark.parametrize(
    ("url", "glob", "expected"),
    [
        ("https://a.example.invalid/x", "https://*.example.invalid/*", True),
        ("https://evil.invalid/a.example.invalid/x", "https://*.example.invalid/*", False),
        ("https://a.invalid/x/y", "a.invalid", True),
        ("https://a.invalid/x.git", "https://a.invalid/x", True),
        ("https://a.invalid/xy", "https://a.invalid/x.git", False),
        ("http://127.0.0.1:8123/x.zip", "http://127.0.0.1:*/*", True),
        ("file:///srv/skills/pdf", "/srv/skills/*", True),
        ("/srv/skills/../other", "file:///srv/skills/*", False),
        ("C:\\skills\\pdf", "file:///C:/skills/*", True),
        ("./vendor/pdf", "./*", True),
        ("/vendor/pdf", "./*", False),
        ("/vendor/pdf", "https://*", False),
    ],
)
def test_globs(url, glob, expected):
    assert matches(url, [glob]) == expected


pieces = st.lists(st.sampled_from([*"/:@?#.%\\*[]", "https://", "ssh://", "file://", "a.invalid", "x", "2e"]))


@given(pieces.map("".join), pieces.map("".join))
def test_whatever_a_glob_allows_it_would_also_ban(url, glob):
    assert may_match(url, [glob]) or not matches(url, [glob])


@given(
    st.lists(st.sampled_from(["evil.invalid", "git", ":", "@", "[", "]", "%2F", "%40", "/"]), max_size=4),
    st.sampled_from(["ssh://{}@git.example.invalid/skills/a", "{}@git.example.invalid:skills/a"]),
)
def test_an_allowed_ssh_url_leads_git_to_the_allowed_host(repo, user, form):
    if matches(url := form.format("".join(user)), OURS):
        # With this option git only says how it splits the URL.
        said = subprocess.run(
            ["git", "fetch-pack", "--diag-url", url], capture_output=True, text=True, cwd=repo.path
        )
        assert re.search(r"userandhost=(.*)", said.stdout)[1].endswith("@git.example.invalid")
