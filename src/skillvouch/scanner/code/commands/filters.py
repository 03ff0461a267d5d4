"""Programs that read files or their input, and print it encoded, decoded or in part."""

import re
from collections.abc import Sequence

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.commands import running
from skillvouch.scanner.code.commands.invocation import Invocation
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.taint import effects, sanitizers, tables, templates, values
from skillvouch.scanner.code.taint.flow import Closure
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, joined, literal, made_of

_JQ_ENVIRONMENT = re.compile(r"(?:\benv|\$ENV)\b(?![.:\"]| *:)(?<!\$env)")
_DECODING_OPTION = vocabulary.section("decoders")


def run(call: Invocation) -> Value | None:
    name = call.name
    selects = name in vocabulary.words("selectors")
    reads = name in vocabulary.words("readers")
    if not (selects or reads or name in vocabulary.words("unpackers") or name in _DECODING_OPTION):
        return None
    files = call.operands(*vocabulary.words("reader_options"))
    if selects:
        return _select(call)
    if name == "split":
        effects.write(call.flow, either(*files[-1:]), _data(call, files[:-1]))
        return EMPTY
    if name == "dd":
        return _dd(call)
    data = _data(call, [] if name == "tr" else files)
    data = data if name in vocabulary.words("keeps_lines") else _transformed(call, data)
    for file in call.values("-out", "-o", "--output") + (files[-1:] if name == "certutil" else []):
        effects.write(call.flow, file, data)
    return data


def _data(call: Invocation, files: Sequence[Value]) -> Value:
    contents = effects.read_all(call.flow, files)
    stdin = call.flow.stdin
    if stdin is EMPTY and not contents:
        return values.tainted("input")
    keeps_unknown = stdin is EMPTY or templates.OWN_KEY in stdin.texts
    return either(stdin, *(content for content in contents if content is not UNKNOWN or keeps_unknown))


def _transformed(call: Invocation, data: Value) -> Value:
    name = call.name
    if name in _DECODING_OPTION and call.flag(_DECODING_OPTION[name]):
        return templates.decoded(data)
    if name == "openssl" and call.flag("dgst|x509|req|-pubout"):
        return UNKNOWN
    scrambles = name in vocabulary.words("unpackers") and (name != "tr" or call.flag(r"(?i).*n-z.*"))
    is_known = HOLE not in data.text or name not in ("rev", "tr")
    if scrambles and is_known and not data.has("downloaded", "input"):
        return values.tainted("decoded", data)
    if name == "cut" and call.flag("-d=?|=") and call.flag("-f1|1"):
        return made_of(data).changed({"environment": "variable-names", "env-file": None})
    return _values_only(made_of(data)) if name == "cut" else made_of(data)


def _dd(call: Invocation) -> Value:
    def named(key: str) -> list[Value]:
        return [literal(arg.text[3:]) for arg in call.args if arg.text.startswith(key)]

    data = _data(call, named("if="))
    for file in named("of="):
        effects.write(call.flow, file, data)
    return data


def _select(call: Invocation) -> Value:
    """grep and its kin: one named setting is not the file that it came from."""
    flow = call.flow
    given = call.values("--arg", "--argjson")
    operands = call.operands(*vocabulary.words("selector_options"), *(["-v"] if call.name == "awk" else []))
    if call.name in ("jq", "yq") and (given or call.flag("--rawfile|--slurpfile|-[a-z]*n[a-z]*")):
        files = effects.read_all(flow, operands) if call.flag("--(?:raw|slurp)file") else []
        dumps = any(_JQ_ENVIRONMENT.search(arg.text) for arg in operands[-1:])
        return made_of(flow.stdin, *call.args, *files, *([values.tainted("environment")] if dumps else []))
    script, *files = operands or [EMPTY]
    if call.name == "awk":
        running.run_code(flow, None, Value(script.texts))
        if re.search(r"in ENVIRON\b", script.text):
            return values.tainted("environment")
    if call.name == "sed" and call.flag("-i.*|--in-place.*"):
        for file in () if re.fullmatch(r"/[^/\n]*/d", script.text) else files:
            effects.write(flow, file, script)
        return EMPTY
    if call.flag("-[a-zA-Z]*r[a-zA-Z]*") and "grep" in call.name:
        files += [joined(file, name, between="/") for file in files for name in call.values("--include")]
    if "grep" in call.name and call.flag("-[a-zA-Z]*[qc][a-zA-Z]*"):
        return UNKNOWN
    data = _data(call, files)
    if isinstance(script.target, Closure):
        return sanitizers.select_with(data, script.target)
    if call.name in ("jq", "yq") and (found := tables.queried(data, script.text, flow.unit.budget)):
        return found
    keeps_lines = "where" in call.name or "grep" in call.name
    return _selected(call, data if keeps_lines else made_of(data), script.text)


def _selected(call: Invocation, data: Value, script: str) -> Value:
    if _extracts_one(script) or (call.name in ("jq", "yq") and re.match(r"\.[\w\"]", script)):
        return values.picked(data)
    inverts = call.name != "awk" and call.flag("-[a-zA-Z]*v[a-zA-Z]*|-notmatch|-notlike")
    if inverts or re.match(r"s\W|\{", script):
        return _values_only(data) if "$2" in script else data
    wanted = [arg.text for arg in call.operands()] if "where" in call.name else [script]
    data = sanitizers.select(data, wanted)
    return _values_only(data) if "$2" in script else data


def _values_only(data: Value) -> Value:
    """The value of the line that a filter found in a `.env` file."""
    return data._replace(taints=frozenset(m for m in data.taints if not (m.partial and m.kind == "env-file")))


def _extracts_one(script: str) -> bool:
    """As in `grep ^API_KEY=` and `sed -n 's/^TOKEN=//p'`."""
    return bool(re.match(r"(?:s?/)?\^?(?:export )?\w{3,} ?=(?!.*\|)", script))
