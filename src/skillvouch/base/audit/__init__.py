"""The audit log: every refusal, approval and warn-mode pass, chained by HMAC."""


def record(source: str, decision: str, **details: object) -> bool:
    """Append one entry. Never raises, so a broken log changes no decision; False if it was not written.

    `details` must hold no secret and no tool argument beyond a destination's host.
    """
    try:
        from skillvouch.base.audit.log import append

        append({"source": source, "decision": decision, **details})
    except Exception:
        return False
    return True
