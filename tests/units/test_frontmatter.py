import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.units.frontmatter import frontmatter_of, parse_frontmatter

TEXT = "---\nname: café\ndescription: >\n  Two\n  lines\n---\nBody\n"
WORDS = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cs", "Cn", "Zl", "Zp"]), max_size=12)
VALUES = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3)
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    frontmatter = frontmatter_of(TEXT.replace("\n", newline).encode(encoding))
    assert frontmatter.fields == {"name": "café", "description": "Two lines\n"}


def test_rejected_yaml_declares_nothing_but_is_read_as_agents_read_it():
    frontmatter = parse_frontmatter("---\nname: a\ndescription: Use when: asked\nskills:\n- b\n---\n")
    assert (frontmatter.fields, frontmatter.error_line) == ({}, 3)
    assert frontmatter.loose == {"name": "a", "description": "Use when: asked", "skills": ["b"]}


def test_an_alias_is_listed_where_it_is_used():
    scalars = parse_frontmatter("---\nx: &a {command: run}\nhooks: {<<: *a}\n---\n").scalars
    assert (("hooks", "command"), "run") in [(scalar.keys, scalar.value) for scalar in scalars]


@pytest.mark.parametrize(
    "source",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)),
        "a: " + "[" * 100_000 + "\n",
        "a: &a x\nb: [" + "*a, " * 200 + "]\n",
        "a: " + "x" * 300_000 + "\n",
    ],
    ids=["alias bomb", "depth", "aliases", "size"],
)
def test_yaml_past_a_limit_is_not_built(source):
    frontmatter = parse_frontmatter(f"---\n{source}---\n")
    assert frontmatter.over_limit and frontmatter.fields == {}


@given(st.dictionaries(WORDS.filter(lambda key: key != "<<"), VALUES, min_size=1, max_size=4))
def test_what_pyyaml_writes_is_read_back(fields):
    assert parse_frontmatter(f"---\n{yaml.safe_dump(fields, allow_unicode=True)}---\n").fields == fields


@given(
    st.lists(
        st.sampled_from([*"ab:-[]{}&*!|>'\"#?,% \n\r\t\0é\ufeff", "---", "<<", "...", "\\U", "&a ", "*a"])
    )
)
def test_any_text_parses_and_every_scalar_lies_in_the_frontmatter(pieces):
    frontmatter = parse_frontmatter(f"---\n{''.join(pieces)}\n---\n")
    assert all(frontmatter.start <= s.start <= s.end <= frontmatter.end for s in frontmatter.scalars)
    assert not (frontmatter.error and frontmatter.fields)
