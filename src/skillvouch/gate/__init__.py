"""The hook: it maps an agent's event to units, and answers with their verdicts.

It starts before every tool call, so it has two halves. `run`, `files`, `shell`, `programs`, `protected`,
`trust.approval` and the `agents` package import as little as they can, and settle the calls that
concern no skill. The rest is imported only when there is a unit to judge.
"""
