"""The policies in force in a folder, for `doctor`."""

import time
from typing import NamedTuple

from skillvouch.base.errors import ConfigError
from skillvouch.config import PolicyTable
from skillvouch.pipeline.project import open_project
from skillvouch.trust.policy import approving_keys


class InForce(NamedTuple):
    policy: PolicyTable
    approvers: list[str]
    """Those whose keys count today."""


class Policies(NamedTuple):
    in_force: list[InForce]
    error: str = ""
    """Why they cannot be read."""


def policies_here(start: str) -> Policies:
    try:
        policies = open_project(start, trusted=False).config.policies
    except ConfigError as error:
        return Policies([], error.message)
    revoking = [policy._replace(approvers=None) for policy in policies]
    names = (approving_keys([policy, *revoking], time.time()).values() for policy in policies)
    return Policies([InForce(policy, sorted(set(own))) for policy, own in zip(policies, names, strict=True)])
