"""What runs as the hook. It maps an agent's event to units and asks `trust.decide` about them.

It starts before every tool call, so it has two halves. `run`, `events`, `files`, `shell`, `programs`,
`protected`, `plugins`, `shelves` and the agents' own modules import nothing heavier than `json`, and settle
the calls that concern no skill. The rest is imported only when there is a unit to judge.
"""
