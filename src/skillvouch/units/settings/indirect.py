"""What settings run without naming it: a script's imports, and the scripts in a `package.json`.

Each function gives steps, which are candidates: a relative path, with the name of one of its scripts where
it is a `package.json`, or else with the suffix of its language if the path may not tell.
"""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator

from skillvouch.base.text import decode
from skillvouch.units.settings.commands import package_scripts_in, scripts_in
from skillvouch.units.settings.facts import read_settings
from skillvouch.units.settings.keys import words
from skillvouch.units.settings.model import Fact
from skillvouch.units.settings.syntax import Unparsable, line_starts, parse_json

Step = tuple[str, str]

_DEEPEST_MODULE = 12
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_JAVASCRIPT_IMPORT = re.compile(
    r"""\b(?:from|import|require)\s*+\(?\s*+["'`](\.\.?(?:/[^"'`\n]{0,300})?)["'`]"""
)
_PYTHON_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*+(?:from[ \t]++([\w.]++)[ \t]++)?import[ \t]*+(\([^()]{0,2000}\)|[\w., \t*]++)",
    re.MULTILINE,
)
_ONLY_SAID = re.compile(r"""\s*+(?:#.*|(?:echo|printf)\s++(?:"[^"`(]*+"|'[^']*+'|[^"'`(;|&])*+)""")


def steps_of_settings(path: str, data: bytes) -> list[Step]:
    facts = read_settings(path, data).facts
    if facts and facts[0].kind == "code":
        return steps_of_script(posixpath.splitext(path)[1].lower(), data)
    inline = "\n".join(re.findall(r"\s(?:-c|-e|--eval)\s+[\"'](.*)", "\n".join(fact.code for fact in facts)))
    imports = (step for suffix in (".py", ".js") for step in steps_of_script(suffix, inline.encode()))
    return [*_steps_of_commands(facts), *imports]


def steps_of_script(suffix: str, data: bytes) -> list[Step]:
    text = decode(data)
    if suffix == ".py":
        return [(path, "") for path in dict.fromkeys(_python_imports(text))]
    if suffix in _JAVASCRIPT:
        return [(path, ".js") for path in dict.fromkeys(_javascript_imports(text))]
    if suffix not in (".sh", ".ps1", ".bat", ".cmd"):
        return []
    lines = (line for line in text.splitlines() if not _ONLY_SAID.fullmatch(line))
    return _steps_of_commands([Fact("helper", "", line, 0, 0, 0, line) for line in lines])


def suffix_of(path: str, data: bytes, given: str) -> str:
    """That of the script's language, or "" for what is no script, such as a compiled program."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in (".json", ".node", ".wasm", ".css") or b"\0" in data[:1024]:
        return ""
    if suffix[1:] in words("script_suffixes") or suffix in _JAVASCRIPT:
        return _suffix_for(suffix[1:]) or suffix
    first = data[:200].partition(b"\n")[0].decode("ascii", "replace")
    named = map(_suffix_for, re.findall("[a-z]+", first)) if first.startswith("#!") else ()
    return given or next(filter(None, named), ".sh")


def package_scripts(data: bytes, names: Collection[str]) -> bytes:
    """These scripts of a `package.json` as one shell script, each on the line that it has there."""
    text = decode(data)
    try:
        tables = parse_json(text).all("scripts")
    except Unparsable:
        return b""  # No package manager runs any of it.
    starts, lines = line_starts(text), list[str]()
    for name, script in (member for table in tables for member in table.members):
        if name in names and script.text:
            lines += [""] * (bisect_right(starts, script.start) - 1 - len(lines))
            lines += script.text.split("\n")
    return "\n".join(lines).encode()


def _steps_of_commands(facts: Collection[Fact]) -> list[Step]:
    scripts = [(path, _suffix_for(interpreter)) for path, interpreter in scripts_in(facts).items()]
    return [*scripts, *dict.fromkeys(package_scripts_in(facts))]


def _suffix_for(interpreter: str) -> str:
    if interpreter in (*words("javascript_runners"), "deno"):
        return ".js"
    return {"python": ".py", "bash": ".sh", "zsh": ".sh", "ruby": ".rb", "perl": ".pl"}.get(interpreter, "")


def _python_imports(text: str) -> Iterator[str]:
    for package, names in _PYTHON_IMPORT.findall(text):
        module = package.lstrip(".")
        above = [".."] * (len(package) - len(module) - 1)
        for name in re.findall(r"[\w.]+|\*", names):
            parts = [part for part in f"{module}.{name}".split(".") if part][:_DEEPEST_MODULE]
            for depth in range(1, len(parts) + 1):
                path = "/".join((*above, *parts[:depth]))
                yield from (f"{path}.py", f"{path}/__init__.py")


def _javascript_imports(text: str) -> Iterator[str]:
    for path in _JAVASCRIPT_IMPORT.findall(text):
        # TypeScript names the file that it would compile to.
        yield from (path, re.sub(r"\.([cm]?)js$", r".\1ts", path))
        yield from (f"{path}{index}{end}" for index in ("", "/index") for end in (".js", ".ts", ".tsx"))
