"""Calls in Python, JavaScript and .NET: to the unit's own functions, or to a library's."""

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.libraries import operations, systemcalls
from skillvouch.scanner.code.libraries.operations import LibraryCall
from skillvouch.scanner.code.taint import members, sanitizers, values
from skillvouch.scanner.code.taint.flow import Closure, Flow, Sibling
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, made_of
from skillvouch.scanner.code.vocabulary import words

_SETTLE = "promise.resolve"


def evaluate(flow: Flow, node: ir.Call) -> Value:
    receiver, name = EMPTY, ""
    if isinstance(node.callee, ir.Member):
        receiver, key = flow.evaluate(node.callee.base), flow.evaluate(node.callee.key)
        callee, name = members.member(flow, receiver, key), key.text.lower()
        if receiver.ref == "os.environ":
            callee = UNKNOWN
    else:
        callee = flow.evaluate(node.callee)
    args = [flow.evaluate(arg) for arg in node.args]
    kwargs = {key: flow.evaluate(value) for key, value in node.kwargs}
    flow.span = node.span
    if isinstance(callee.target, Sibling):
        needed = any(values.is_notable(arg) or arg.has("downloaded") for arg in (*args, *kwargs.values()))
        callee = members.resolve(flow, callee, needed) or callee
    if isinstance(callee.target, Closure):
        return _own(flow, callee.target, args, kwargs, node)
    call = LibraryCall(flow, callee.ref, name or callee.ref.rpartition(".")[2], receiver, args, kwargs, node)
    return _library(call)


def _own(flow: Flow, closure: Closure, args: list[Value], kwargs: dict[str, Value], node: ir.Call) -> Value:
    result = closure(args, kwargs)
    # A function may fill in a container that it was handed.
    for arg, before, after in zip(node.args, args, closure.left_in_parameters, strict=False):
        if not before.texts or before.fields or before.items:
            flow.update(arg if isinstance(arg, ir.Name) else None, before.with_taints(after.taints))
    return UNKNOWN if result is EMPTY else result


def _library(call: LibraryCall) -> Value:
    flow, args = call.flow, call.args
    callbacks = [arg.target for arg in (*args, *call.kwargs.values()) if isinstance(arg.target, Closure)]
    if call.ref in words("imports") or call.ref.endswith("createrequire()"):
        systemcalls.load(call)
        return members.imported(flow, call.first.text)
    if call.ref == _SETTLE:
        flow.settled.append(call.first)
        return call.first
    if call.ref == "promise" and callbacks:
        start = len(flow.settled)
        callbacks[0]([Value(ref=_SETTLE), UNKNOWN])
        return either(UNKNOWN, *flow.settled[start:])
    if call.ref == "getattr" and len(args) > 1:
        return members.member(flow, args[0], args[1])
    result = systemcalls.perform(call) or operations.perform(call)
    if not callbacks:
        return result
    if call.name in ("filter", "find"):
        _with_callbacks(call, callbacks, result)
        return sanitizers.select_with(result, callbacks[0])
    return _with_callbacks(call, callbacks, result)


def _with_callbacks(call: LibraryCall, callbacks: list[Closure], result: Value) -> Value:
    """A callback is given what the call yields: its elements, its response, or the file that it read."""
    others = [arg for arg in (*call.args, *call.kwargs.values()) if not isinstance(arg.target, Closure)]
    iterates = call.name in words("maps") or call.name in ("foreach", "filter")
    data = call.receiver if iterates and call.receiver.texts else result
    if call.ref.endswith((".thread", ".submit", ".timer")):
        given = list(call.kwargs["args"].items) if "args" in call.kwargs else others
    else:
        data = either(data, *others) if call.ref == "map" else data
        element = data if call.name == "then" or not iterates else members.element(data)
        given = [element] * len(callbacks[0].function.params)
    outputs = [callback(given) for callback in callbacks]
    if call.name in words("maps"):
        return values.collected(either(*outputs, made_of(data) if call.name == "reduce" else EMPTY))
    return result
