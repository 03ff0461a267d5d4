"""A skill's files against what its publisher signed. `oms.py` says whether the signature itself is good."""

from collections.abc import Iterable, Mapping

from skillvouch.base.paths import is_outside, prefixes
from skillvouch.base.quick_typing import Literal, NamedTuple

SIGNATURE_FILE = "skill.oms.sig"
NO_ROOT = "no root is pinned"
# Signers also ignore `.github`, but an agent may obey what is in there.
_FOR_GIT_ALONE = frozenset({".gitignore", ".gitattributes"})


class Signature(NamedTuple):
    """What a signature file says. It is only a claim unless `roots` names one."""

    fault: str = ""
    """Why it vouches for nothing. It quotes nothing from the file."""
    signer: str = ""
    roots: tuple[str, ...] = ()
    """The digests of those pinned PEM files that it chains to."""
    resources: Mapping[str, str] = {}
    ignored: tuple[str, ...] = ()


class Publisher(NamedTuple):
    state: Literal["verified", "changed", "untrusted", "unsigned"] = "unsigned"
    signer: str = ""
    reason: str = ""
    changed: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    unsigned: tuple[str, ...] = ()
    """Every path that the signature leaves out, even those that do not keep it from being verified."""
    roots: tuple[str, ...] = ()


def publisher_of(
    signature: Signature, files: Mapping[str, str], links: Iterable[str], left_out: Iterable[str]
) -> Publisher:
    """`files` holds digests by name. `left_out` are the runtime paths, which the user has set aside."""
    signed = signature.resources
    if not signed:
        return Publisher("untrusted", signature.signer, signature.fault)
    changed = tuple(name for name in signed if name in files and files[name] != signed[name])
    missing = tuple(name for name in signed if name not in files)
    signed_paths = {path for name in signed for path in prefixes(name)}
    extra = (files.keys() - signed.keys() - {SIGNATURE_FILE}) | (set(links) - signed_paths)
    added = {name for name in extra if not is_outside(name)} - _FOR_GIT_ALONE.intersection(signature.ignored)
    unsigned = tuple(sorted(extra.union(left_out)))
    found = Publisher("verified", signature.signer, "", changed, missing, unsigned, signature.roots)
    if not signature.roots:
        return found._replace(state="untrusted", reason=signature.fault)
    if changed or missing or added:
        return found._replace(state="changed", reason="its files are not those that were signed")
    return found
