"""The hook's fast paths give what the standard library gives."""

import json
import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path, PurePath

import pytest

from skillvouch.base import cache
from skillvouch.base.paths import RealPaths, is_real, relative
from skillvouch.base.quick_json import compact_json, parse_json
from skillvouch.pipeline.installed.declared import _cut

JSON_SAMPLES = [
    b' {"a": [1, 2.5e3, null, true, "\\u00e9\\ud83d"], "a": {"b": -Infinity}}\n',
    *('{"a": "\u00e9"}'.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")),
    *(b"", b"{} {}", b'{"a": 1,}', b'"\n"', b"\x0c{}", b'"\xff"', b"NaN", b"1\x00"),
]


@pytest.mark.parametrize("data", JSON_SAMPLES)
def test_json_is_parsed_or_rejected_alike(data):
    def outcome(parse):
        try:
            return repr(parse(data))
        except ValueError as error:
            return str(error)

    assert outcome(parse_json) == outcome(json.loads)


@pytest.mark.skipif(os.name == "nt", reason="makes links")
def test_paths_resolve_alike(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    for link, target in {"deep": "a/b", "a/b/top": "/", "loop": "loop", "gone": "nowhere/x"}.items():
        (tmp_path / link).symlink_to(target)
    names = [
        "deep/x",
        "deep/../y",
        "deep/top/x",
        "loop/x",
        "gone/x",
        "a//b/",
        "deep/./top",
        "a/../" * 500 + "deep",
    ]
    real, paths = RealPaths(), [f"{tmp_path}/{name}" for name in names]
    assert [real[path] for path in paths] == list(map(os.path.realpath, paths))


@pytest.mark.parametrize("name", ["code/judge.py", "patterns/rules/words.toml"])
def test_the_cache_stamp_follows_the_code_and_the_rules(tmp_path, monkeypatch, name):
    file = tmp_path / name
    for folder in ("code", "patterns/rules"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setattr(cache, "PACKAGE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "patterns_dir", lambda: str(tmp_path / "patterns"))
    file.write_text("one")
    stamp = cache._build.__wrapped__
    before = stamp()
    assert stamp() == before
    file.write_text("two")
    os.utime(file, ns=(0, 0))
    assert stamp() != before


@pytest.mark.parametrize(
    "value",
    [
        {"a": [1, 2.5, None, True], "é\ud83d\n": ("x", {"y": float("inf")})},
        {"path": PurePath("a"), 1: 2},
        "a",
    ],
)
def test_json_is_written_alike(value, monkeypatch):
    expected = json.dumps(value, separators=(",", ":"), default=str)
    assert compact_json(value) == expected
    monkeypatch.setitem(sys.modules, "_json", None)
    assert compact_json(value) == expected


@pytest.mark.skipif(os.name == "nt", reason="makes links")
def test_real_and_relative_paths_are_told_alike(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    for link, target in {"deep": "a/b", "loop": "loop", "gone": "nowhere/x"}.items():
        (tmp_path / link).symlink_to(target)
    names = ["a/b", "a/b/", "a//b", "a/./b", "a/../a", "..", "deep", "deep/x", "loop", "gone/x", "new/x"]
    for path in ("/", "/a", "a", f"/{tmp_path}", str(tmp_path), *(f"{tmp_path}/{name}" for name in names)):
        assert is_real(path) == (os.path.realpath(path) == path)
        for folder in ("/", str(tmp_path), f"{tmp_path}/a", f"{tmp_path}/"):
            assert relative(path, folder) == os.path.relpath(path, folder)


@pytest.mark.skipif(os.name == "nt", reason="makes links")
def test_a_folder_that_becomes_a_link_is_noticed(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    assert is_real(str(tmp_path / "a/b"))
    (tmp_path / "a").rename(tmp_path / "c")
    (tmp_path / "a").symlink_to("c")
    assert not is_real(str(tmp_path / "a/b"))


def test_frontmatter_is_cut_where_a_pattern_would_cut_it():
    for pieces in product([b"\n", b"---", b"\n---", b"\r", b" \t", b"-"], repeat=6):
        data = b"".join(pieces)
        closing = re.search(rb"\n---[ \t]*\r?\n", data)
        assert _cut(data) == (data[: closing.end()] if closing else b"")


def test_the_stand_ins_for_typing_make_the_same_records():
    describe = """
import pickle, sys
import skillvouch.gate.decide, skillvouch.cli.main
from skillvouch.base.quick_typing import get_args
from skillvouch.trust.verdict import Content, Reason
print("typing" in sys.modules, get_args(Reason), pickle.loads(pickle.dumps(Content("a"))))
for name in sorted(name for name in sys.modules if name.startswith("skillvouch")):
    for record in vars(sys.modules[name]).values():
        if isinstance(record, type) and issubclass(record, tuple):
            attributes = [each for each in dir(record) if not each.startswith("__")]
            print(record, record.__doc__, record._field_defaults, list(record.__annotations__), attributes)
            print(record.__str__.__qualname__, record.__slots__, record.__match_args__)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    quick, real = (
        subprocess.check_output([sys.executable, "-S", "-c", first + describe], env=environment, text=True)
        for first in ("", "import typing")
    )
    assert quick.removeprefix("False") == real.removeprefix("True") != quick


@pytest.mark.parametrize(
    "way_in", ["from skillvouch import Finding", "import skillvouch.project", "import skillvouch.catalog"]
)
def test_the_library_has_real_annotations(way_in):
    check = f"""
{way_in}
from skillvouch.base.results import Severity
import typing
assert typing.get_origin(Severity) is typing.Literal
"""
    subprocess.run(
        [sys.executable, "-S", "-c", check],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )


def test_a_bundle_gives_only_what_was_saved_under_the_same_parts(monkeypatch):
    def one_pass(*names):
        bundle = cache.Bundle()
        bundle.open("project")
        values = [bundle.load("name", name) for name in names]
        bundle.close()
        return values

    cache.save(cache.key("name", "a"), 1)
    assert one_pass("a", "b") == [1, None]
    os.unlink(cache._path(cache.key("name", "a")))
    cache.save(cache.key("name", "b"), 2)
    assert one_pass("a", "b", "c") == [1, 2, None]
    with monkeypatch.context() as upgraded:
        upgraded.setattr(cache, "_build", lambda: b"another build")
        assert one_pass("a", "b") == [None, None]
    copies = Path(cache._path(cache.key("bundle", "project")))
    copies.write_bytes(copies.read_bytes()[:-1] + b"\1")
    assert one_pass("a", "b") == [None, 2]
