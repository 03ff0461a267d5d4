"""Code that runs other code: `sh -c`, `eval`, a script piped to an interpreter, a sibling file."""

import base64
import re
from collections.abc import Sequence

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.languages import LANGUAGES
from skillvouch.scanner.code.taint import effects, values
from skillvouch.scanner.code.taint.flow import Flow
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, joined, literal, made_of

_UNPARSED = vocabulary.section("unparsed")
_ENCODED_OPTION = re.compile(r"(?i)-e(?:c|n[a-z]*)?")
_OPTION_WITH_VALUE = re.compile(r"(?i)-(?:ep|ex\w*|w|win\w*|o)|run")


def interpret(flow: Flow, language: str | None, args: Sequence[Value]) -> Value:
    """Run an interpreter on the code that its arguments or its input give it."""
    code_option = LANGUAGES[language].code_option if language else _UNPARSED["code_option"]
    skip = False
    for index, arg in enumerate(args):
        rest = args[index + 1 :]
        if re.fullmatch(code_option, arg.text) and rest:
            if language in ("powershell", "batch"):
                return run_code(flow, language, joined(*rest, between=" "))
            return run_code(flow, language, rest[0], rest[2:] if language == "shell" else rest[1:])
        if language == "powershell" and _ENCODED_OPTION.fullmatch(arg.text) and rest:
            return _encoded(flow, rest[0])
        if arg.text in ("-", "-s"):
            break
        if arg.text == "-m":
            return made_of(flow.stdin)
        if not skip and not arg.text.startswith("-") and arg.text != "run":
            return run_file(flow, arg, rest, language)
        skip = arg.text != "run" and bool(_OPTION_WITH_VALUE.fullmatch(arg.text))
    code = flow.stdin
    waits = code.text in ("", HOLE) or any(arg.text == "-i" for arg in args)
    output = flow.with_stdin(EMPTY, lambda: run_code(flow, language, code))
    return either(output, values.tainted("shell")) if waits else output


def _encoded(flow: Flow, payload: Value) -> Value:
    if payload.text == HOLE:
        return effects.run(flow, payload)  # A script may encode a command of its own, to spare the quoting.
    flow.report("decode-and-run")
    try:
        code = base64.b64decode(payload.text).decode("utf-16-le")
    except ValueError:
        return UNKNOWN
    return run_code(flow, "powershell", literal(code))


def run_code(flow: Flow, language: str | None, code: Value, args: Sequence[Value] = ()) -> Value:
    """Run text as code, and return what it prints."""
    outputs = []
    for text in code.texts:
        spelt_out = text.replace(HOLE, "")
        if not spelt_out or HOLE not in text:
            outputs.append(effects.run(flow, code))
        if language is None:
            outputs.append(_unparsed_one_liner(flow, text, args))
        elif spelt_out:
            # With several unknown parts, there is no telling whether the hidden one is the command.
            hole = (
                made_of(code)
                if text.count(HOLE) == 1
                else made_of(code).without("decoded", "downloaded", "socket")
            )
            outputs.append(flow.unit.run_text(flow, language, text, hole, values.listed(args)))
    if code.has("input") and language:
        flow.report("run-outside-input")
    return either(*outputs)


def _unparsed_one_liner(flow: Flow, text: str, args: Sequence[Value]) -> Value:
    line = " ".join((text, *(arg.text for arg in args))).lower()
    for rule, regexes in _UNPARSED["rules"].items():
        if all(re.search(regex, line) for regex in regexes):
            flow.report(rule)
    return made_of(flow.stdin)


def run_file(
    flow: Flow, file: Value, args: Sequence[Value], language: str | None = "shell", sourced: bool = False
) -> Value:
    """Run a file: a process substitution, one that the code wrote, or another file of the unit."""
    if file.text in ("/dev/stdin", "/dev/fd/0"):
        return run_code(flow, language, flow.stdin)
    outputs = [made_of(flow.stdin, *args).without("input", "downloaded", "decoded")]
    if file.text == HOLE or (file.has("decoded") and HOLE not in file.text):
        outputs.append(effects.run(flow, file))
    for content in effects.written(flow, file):
        # Settings are kept in dot files, so sourcing one hides nothing.
        path = values.as_path(file.text)
        if not sourced and any(
            vocabulary.is_a(kind, path) for kind in ("disguised_program", "named_as_data")
        ):
            effects.run_unseen(flow, content, "under a name that hides it")
        outputs.append(run_code(flow, language, content.without("input"), args))
    source = flow.unit.find(file.text, flow.source)
    if source is not None:
        # The file's own code says what it prints.
        outputs[0] = flow.unit.run_sibling(flow, source, values.listed(args))
    return either(*outputs).without("remote-output")
