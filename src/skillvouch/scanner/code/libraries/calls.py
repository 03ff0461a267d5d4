"""Calls in Python, JavaScript and .NET: to the unit's own functions, or to a library's."""

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.libraries import operations, systemcalls
from skillvouch.scanner.code.libraries.operations import LibraryCall
from skillvouch.scanner.code.taint import members, sanitizers, values
from skillvouch.scanner.code.taint.classes import Class, Super, enclosing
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
        # An object may be handed something of note later.
        needed |= callee.target.name[:1].isupper() or (not callee.target.name and not name)
        callee = members.resolve(flow, callee, needed) or callee
    if isinstance(callee.target, Class):
        return callee.target.construct(args, kwargs)
    if isinstance(callee.target, Super):
        return (enclosing(flow.scope) or callee.target.of).construct(args, kwargs, callee.target.of)
    if name == "bind" and isinstance(receiver.target, Closure):
        return receiver
    if isinstance(callee.target, Closure):
        return _own(flow, callee.target, args, kwargs, node)
    call = LibraryCall(flow, callee.ref, name or callee.ref.rpartition(".")[2], receiver, args, kwargs, node)
    result = _library(call)
    if isinstance(node.callee, ir.Member) and not receiver.ref and not operations.is_built_in(name):
        # The object's class is not known, so it may be any that has such a method.
        methods = (method.target for method in flow.methods_named(key.text))
        return either(result, *(method(args, kwargs) for method in methods if isinstance(method, Closure)))
    return result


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
    if call.ref == "setattr" and len(args) > 2 and isinstance(args[0].target, Class):
        args[0].target.set(args[1].text, args[2])
    result = _mapped(call) or systemcalls.perform(call) or operations.perform(call)
    if not callbacks:
        return result
    if call.name in ("filter", "find"):
        _with_callbacks(call, callbacks, result)
        return sanitizers.select_with(result, callbacks[0])
    return _with_callbacks(call, callbacks, result)


def _mapped(call: LibraryCall) -> Value | None:
    """A library's own function as the callback, as in `map(open, paths)` or `.then(eval)`."""
    ref = call.first.ref
    if call.name not in ("map", "flatmap", "foreach", "then") or not ref or "()" in ref or call.first.target:
        return None
    data = call.args[1] if len(call.args) > 1 and call.name == "map" else call.receiver
    given = data if call.name == "then" else members.element(data)
    return systemcalls.perform(
        LibraryCall(call.flow, ref, ref.rpartition(".")[2], EMPTY, [given], {}, call.node)
    )


def _with_callbacks(call: LibraryCall, callbacks: list[Closure], result: Value) -> Value:
    """A callback is given what the call yields: its elements, its response, or the file that it read."""
    others = [arg for arg in (*call.args, *call.kwargs.values()) if not isinstance(arg.target, Closure)]
    iterates = call.name in words("maps") or call.name in ("foreach", "filter")
    data = call.receiver if iterates and call.receiver.texts else result
    if call.ref.endswith((".thread", ".submit", ".timer", ".process", ".to_thread", ".run_in_executor")):
        given = list(call.kwargs["args"].items) if "args" in call.kwargs else others
        return either(result, *(callback(given) for callback in callbacks))
    data = either(*others) if call.name == "map" and others else data
    each = members.elements(data) if iterates and call.name != "then" else (data,)
    outputs = [callback([one] * len(callback.function.params)) for one in each for callback in callbacks]
    if call.name == "then":
        return values.collected(either(*outputs))
    if call.name == "reduce":
        return values.collected(either(*outputs, made_of(data)))
    return values.gathered(outputs) if call.name in words("maps") else result
