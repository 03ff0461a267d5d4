import codecs

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.trifecta.declared import names_in
from skillvouch.trifecta.edit import with_denied

KEY = "disallowed-tools"
FORMS = [
    ("", f"{KEY}: A, B\n"),
    (f"{KEY}: Write\n", f"{KEY}: Write, A, B\n"),
    (f"{KEY}: Write Edit  # why\n", f"{KEY}: Write Edit A B  # why\n"),
    (f"{KEY}: Bash(rm, x:*),\n", f"{KEY}: Bash(rm, x:*), A, B\n"),
    (f'{KEY}: "Write, Edit"\n', f'{KEY}: "Write, Edit, A, B"\n'),
    (f"'{KEY}': ['Write', ] # why\n", f"'{KEY}': ['Write', A, B, ] # why\n"),
    (f"{KEY}: []\n", f"{KEY}: [A, B]\n"),
    (f"{KEY}:\n", f"{KEY}: A, B\n"),
    (f"{KEY}:\n  - Write # why\n", f"{KEY}:\n  - Write # why\n  - A\n  - B\n"),
    (f"{KEY}:\n- Write\nz: 1\n", f"{KEY}:\n- Write\n- A\n- B\nz: 1\n"),
    (f"{KEY}: >\n  Write,\n  Edit\n\n", f"{KEY}: >\n  Write,\n  Edit, A, B\n\n"),
    (f"{KEY}: Old\n{KEY}: Write\n", f"{KEY}: Old\n{KEY}: Write, A, B\n"),
]


@pytest.mark.parametrize(("before", "after"), FORMS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_no_other_byte_changes(before, after, newline, mark, encoding):
    def file(lines):
        text = f"---\n# é 😀\nname:   demo\n{lines}---\nBody  \n\n---\nno newline"
        return mark + text.replace("\n", newline).encode(encoding)

    assert with_denied(file(before), ["A", "B"]) == file(after)


def test_invalid_bytes_survive():
    data = b"---\nname: caf\xe9\xf0\x9f\n%b---\n\xff"
    assert with_denied(data % b"", ["A"]) == data % b"disallowed-tools: A\n"


def test_a_file_without_frontmatter_gets_some():
    assert (
        with_denied(codecs.BOM_UTF8 + b"Hi\r\n", ["A"])
        == b"\xef\xbb\xbf---\r\ndisallowed-tools: A\r\n---\r\nHi\r\n"
    )


@pytest.mark.parametrize(
    "lines", ["a: b: c", "{name: demo}", f"{KEY}: &list [Write]\nother: *list", f"{KEY}: {{a: b}}"]
)
def test_yaml_without_a_safe_place_is_left_alone(lines):
    assert with_denied(f"---\n{lines}\n---\n".encode(), ["A"]) is None


@given(
    st.dictionaries(st.text("abc", min_size=1, max_size=3), st.text("a é:#-\n'\"", max_size=12), max_size=3),
    st.lists(st.sampled_from(["Write", "Edit", "Bash(rm -rf:*)"]), unique=True),
    st.sampled_from([None, '"', "'", "|"]),
    st.booleans(),
)
def test_whatever_yaml_writes_gains_only_the_tools(fields, denied, style, as_list):
    fields = fields | {KEY: denied if as_list else ", ".join(denied)}
    data = f"---\n{yaml.safe_dump(fields, default_style=style, allow_unicode=True)}---\nBody".encode()
    edited = with_denied(data, ["A"])
    read_back = next(yaml.safe_load_all(edited))
    assert names_in(read_back.pop(KEY)) == (*denied, "A")
    assert read_back == {key: value for key, value in fields.items() if key != KEY}
    remaining = iter(edited)
    assert all(byte in remaining for byte in data)
