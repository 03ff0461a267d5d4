"""Evaluating the shell's pipes, subshells and redirects."""

from functools import partial

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.taint import effects
from skillvouch.scanner.code.taint.flow import Flow
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, tainted


def pipeline(flow: Flow, node: ir.Pipeline) -> Value:
    data = flow.stdin
    outer, flow.pipeline = flow.pipeline, node.span
    for stage in node.stages:
        data = flow.with_stdin(data, partial(flow.evaluate, stage))
        data = UNKNOWN if data is EMPTY else data
    flow.pipeline = outer
    return data


def subshell(flow: Flow, node: ir.Subshell) -> Value:
    folder = flow.folder
    output = flow.evaluate(node.body)
    flow.folder = folder
    return UNKNOWN if output is EMPTY else output


def redirected(flow: Flow, node: ir.Redirected) -> Value:
    stdin = flow.stdin
    outputs = []
    for redirect, word in node.redirects:
        operator = redirect.lstrip("0123456789")
        descriptor = redirect.removesuffix(operator)
        target = flow.evaluate(word)
        flow.span = node.span
        if operator.endswith("&") and (target.text.isdecimal() or target.text == "-"):
            target = flow.globals.values.get(f"&{target.text}", EMPTY)
        if operator == "<<":
            stdin = target
        elif descriptor not in ("", "0", "1", "2"):
            flow.globals.values[f"&{descriptor}"] = target
        elif target is not EMPTY and descriptor != "2":
            if "<" in operator:
                stdin = effects.read(flow, target)
            if ">" in operator:
                outputs.append(target)
    output = flow.with_stdin(stdin, partial(flow.evaluate, node.body))
    flow.span = node.span
    for target in outputs:
        effects.write(flow, target, output)
    if _is_bare_exec(node.body) and stdin.has("socket"):
        flow.stdin = either(flow.stdin, tainted("socket"))
    return EMPTY if outputs else output


def _is_bare_exec(node: ir.Node) -> bool:
    """`exec` with nothing to run redirects the rest of the script."""
    return isinstance(node, ir.Command) and node.words == (ir.Text("exec"),)
