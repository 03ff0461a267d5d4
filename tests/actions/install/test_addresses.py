import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.actions.install.address import parse_address
from skillvouch.base.errors import SkillvouchError
from skillvouch.lock.urls import looks_like_url, without_credentials

KIT = "https://git.invalid/acme/kit"
GITHUB = "https://github.com/acme/kit.git"
REFS = {"main", "fix/typo", "v1", "kit@1.0"}


@pytest.mark.parametrize(
    ("pasted", "url", "ref", "path", "skill"),
    [
        ("acme/kit@pdf", GITHUB, "", "", "pdf"),
        ("github:acme/kit/skills/pdf/", GITHUB, "", "skills/pdf", ""),
        ("acme/kit#v1@pdf", GITHUB, "v1", "", "pdf"),
        ("acme/kit#kit@1.0", GITHUB, "kit@1.0", "", ""),
        ("github.com/acme/kit.git", GITHUB, "", "", ""),
        ("gitlab:acme/team/kit#v1", "https://gitlab.com/acme/team/kit.git", "v1", "", ""),
        ("work:acme/kit#v1", "work:acme/kit", "v1", "", ""),
        ("gitlab.com/acme/team/kit.md", "https://gitlab.com/acme/team/kit.md", "", "", ""),
        (f"{KIT}#readme", KIT, "", "", ""),
        (f"{KIT}?tab=readme-ov-file#install", KIT, "", "", ""),
        (f"{KIT}?utm_source=news#v1", KIT, "v1", "", ""),
        ("github.com/acme/kit?ref=blog", "https://github.com/acme/kit", "", "", ""),
        (f"{KIT}/commit/0123abc", KIT, "0123abc", "", ""),
        (f"{KIT}/_git/kit#v1", f"{KIT}/_git/kit", "v1", "", ""),
        (f"{KIT}/tree/fix/typo/skills/my%20pdf", KIT, "fix/typo", "skills/my pdf", ""),
        (f"{KIT}/tree/HEAD/pdf", KIT, "", "pdf", ""),
        (f"{KIT}/blob/0123abc/pdf/SKILL.md?plain=1#L3", KIT, "0123abc", "pdf/SKILL.md", ""),
        (f"{KIT}/releases/tag/v1", KIT, "v1", "", ""),
        (f"{KIT}/inner/-/tree/fix/typo/pdf?ref_type=heads", f"{KIT}/inner", "fix/typo", "pdf", ""),
        (f"{KIT}/src/branch/fix/typo/pdf", KIT, "fix/typo", "pdf", ""),
        (f"{KIT}/+/v1/pdf", KIT, "v1", "pdf", ""),
        ("https://bitbucket.org/a/kit/src/main/pdf/", "https://bitbucket.org/a/kit", "main", "pdf", ""),
        ("https://git.invalid/~a/kit/tree/v1/item/pdf", "https://git.invalid/~a/kit", "v1", "pdf", ""),
        (f"{KIT}/_git/kit?path=/pdf&version=GBfix/typo", f"{KIT}/_git/kit", "fix/typo", "pdf", ""),
        (
            "https://git.invalid/projects/A/repos/kit/browse/pdf?at=v1",
            "https://git.invalid/scm/A/kit.git",
            "v1",
            "pdf",
            "",
        ),
        (f"{KIT}/tree/inner.git", f"{KIT}/tree/inner.git", "", "", ""),
    ],
)
def test_what_people_paste_names_a_repository_a_ref_and_a_skill(pasted, url, ref, path, skill):
    address = parse_address(pasted).settled(REFS.__contains__)
    assert (address.url, address.ref, address.path, address.skill) == (url, ref, path, skill)
    assert address.kind != "download"


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        (f"{KIT}/releases/download/v1/pdf.skill", ""),
        (f"{KIT}/archive/refs/heads/main.zip", ""),
        (f"{KIT}/-/raw/main/pdf/SKILL.md", ""),
        ("https://skills.invalid", ""),
        (f"{KIT}/commit/SKILL.md", ""),
        ("https://skills.invalid/.well-known/skills/tree/SKILL.md", ""),
        (f"{KIT}/-/blob/main/pdf.skill", f"{KIT}/-/raw/main/pdf.skill"),
        ("https://git.invalid/a/src/blob/main/pdf.zip", "https://git.invalid/a/src/raw/main/pdf.zip"),
        (f"{KIT}/blob/main/pdf.skill", f"{KIT}/raw/main/pdf.skill"),
    ],
)
def test_a_file_or_a_site_is_a_download(pasted, url):
    assert parse_address(pasted)[:2] == (url or pasted, "download")


@pytest.mark.parametrize("path", ["C:/skills", r"C:\skills", "skills/a:b", "pdf"])
def test_a_path_is_no_ssh_alias(path):
    assert not looks_like_url(path)


PARTS = [
    "https://",
    "http://",
    "ext::",
    "-o",
    "a",
    "/",
    "/tree/",
    "/-/",
    ":",
    "@",
    "#",
    "?",
    "[",
    " ",
    "%",
    "\n",
]


@given(st.lists(st.sampled_from(PARTS), max_size=9).map("".join))
def test_any_text_is_an_address_that_no_program_takes_for_an_option_or_is_an_error(text):
    try:
        url = parse_address(text).settled(REFS.__contains__).url
    except SkillvouchError:
        return
    assert url.isprintable() and not without_credentials(url).startswith(("-", "ext::"))
