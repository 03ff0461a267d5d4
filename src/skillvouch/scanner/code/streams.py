"""Pipes and redirects."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from skillvouch.scanner.code import effects, model
from skillvouch.scanner.code.values import EMPTY, UNKNOWN, Value, either, tagged

if TYPE_CHECKING:
    from skillvouch.scanner.code.flow import Flow


def pipeline(flow: Flow, node: model.Pipeline) -> Value:
    data = flow.stdin
    outer, flow.pipeline = flow.pipeline, node.span
    for stage in node.stages:
        data = flow.with_stdin(data, partial(flow.evaluate, stage))
        data = UNKNOWN if data is EMPTY else data
    flow.pipeline = outer
    return data


def subshell(flow: Flow, node: model.Subshell) -> Value:
    folder = flow.folder
    output = flow.evaluate(node.body)
    flow.folder = folder
    return UNKNOWN if output is EMPTY else output


def redirected(flow: Flow, node: model.Redirected) -> Value:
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
        flow.stdin = either(flow.stdin, tagged("socket"))
    return EMPTY if outputs else output


def _is_bare_exec(node: model.Node) -> bool:
    """`exec` with nothing to run redirects the rest of the script."""
    return isinstance(node, model.Command) and node.words == (model.Text("exec"),)
