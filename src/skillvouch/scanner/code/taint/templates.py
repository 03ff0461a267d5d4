"""Templates: a host or a payload that is a slot to fill, a host on the user's network, the user's own key."""

from collections.abc import Iterable

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.sources import Template
from skillvouch.scanner.code.taint import values
from skillvouch.scanner.code.taint.values import Taint, TaintKind, Value

# Stands for the contents of the user's own public key file.
OWN_KEY = "__own_public_key__"


def is_slot(text: str) -> bool:
    return HOLE not in text and vocabulary.is_a("slot", text.strip().lower())


def of_addresses(addresses: Iterable[str]) -> Template:
    """One real or unknown host among them makes it no template."""
    return min(map(_of_address, addresses), default=Template.NO)


def _of_address(address: str) -> Template:
    found = vocabulary.pattern("address").match(address[: vocabulary.NAME_CHARS].lower())
    if found and is_slot(found[1]):
        return Template.SLOT
    return Template.OWN_NETWORK if found and vocabulary.is_a("own_network", found[1]) else Template.NO


def of_taints(value: Value, kind: TaintKind) -> Template:
    return min((taint.template for taint in value.taints if taint.kind == kind), default=Template.NO)


def decoded(encoded: Value) -> Value:
    if encoded.texts and all(map(is_slot, encoded.texts)):
        return values.made_of(encoded).with_taints([Taint("decoded", template=Template.SLOT)])
    return values.decoded(encoded)


def is_own_key(content: Value) -> bool:
    return {text.strip() for text in content.texts} - {""} == {OWN_KEY}
