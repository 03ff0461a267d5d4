"""JSON through the C half of the `json` module. Importing the rest, and `re`, is a quarter of a hook run."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _JsonOptions:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def parse_json(data: str | bytes) -> Any:
    """`json.loads`."""
    try:
        from _json import make_scanner

        text = (data if isinstance(data, str) else data.decode()).strip(" \t\r\n")
        value, end = make_scanner(_JsonOptions)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass  # `json` knows the other encodings, and words the errors.
    import json

    return json.loads(data)


def compact_json(value: object) -> str:
    """`json.dumps` without spaces. What JSON has no type for is written as a string."""
    try:
        from _json import encode_basestring_ascii, make_encoder

        encode = make_encoder({}, str, encode_basestring_ascii, None, ":", ",", False, False, True)
        return "".join(encode(value, 0))
    except Exception:
        import json

        return json.dumps(value, separators=(",", ":"), default=str)
