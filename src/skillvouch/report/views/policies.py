"""The policies that `doctor` lists."""

from skillvouch.actions.policies import InForce, Policies
from skillvouch.base.printable import plural, visible
from skillvouch.report.views import View


def with_policies(view: View, policies: Policies) -> View:
    """`view`, followed by what each policy asks for."""
    lines = [f"The policies cannot be read: {policies.error}"] if policies.error else []
    for each in policies.in_force:
        lines += [f"Policy in {each.policy.file}:", *(f"  {line}" for line in _demands(each))]
    fields = {"policies": list(map(_row, policies.in_force)), "policy_error": policies.error or None}
    return "\n".join([view[0], *(["", *map(visible, lines)] if lines else [])]), {**view[1], **fields}


def _demands(each: InForce) -> list[str]:
    policy = each.policy
    demands = {
        "approvers": policy.approvers is not None and (", ".join(each.approvers) or "no key counts today"),
        "revoked": policy.revoked and plural(len(policy.revoked), "key"),
        "sources": policy.sources is not None and (", ".join(policy.sources) or "none"),
        "deny": policy.deny and plural(len(policy.deny), "ban"),
        "signed_sources": ", ".join(policy.signed_sources),
        "publishers": ", ".join(root.path for root in policy.publishers),
        "rules": ", ".join(f"{rule} ({level})" for rule, level in policy.rules.items()),
    }
    return [f"{key}: {text}" for key, text in demands.items() if text] or ["It asks for nothing."]


def _row(each: InForce) -> dict[str, object]:
    policy = each.policy
    return {
        "file": policy.file,
        "approvers": None if policy.approvers is None else each.approvers,
        "revoked": len(policy.revoked),
        "sources": policy.sources,
        "deny": policy.deny,
        "signed_sources": policy.signed_sources,
        "publishers": [root.path for root in policy.publishers],
        "rules": dict(policy.rules),
    }
