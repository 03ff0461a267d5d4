"""The hook's fast paths give what the standard library gives."""

import json
import os

import pytest

from skillvouch.base import cache
from skillvouch.base.paths import RealPaths
from skillvouch.base.quick_json import parse_json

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
