"""The command rules: what a unit's code does, found by taint analysis.

extract.py finds the code in a document, and keywords.py and triage.py decide what is worth parsing.
languages/ lowers that to one small tree (ir.py), which taint/ walks. commands/ and libraries/ model what
programs and functions do, and taint/effects.py reports data that gets from a taint source to a sink.
"""

from collections.abc import Mapping, Sequence

from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.code.data_files import DataFiles
from skillvouch.scanner.code.dependencies import connected_to
from skillvouch.scanner.code.keywords import Candidates, Keywords, triggers_in
from skillvouch.scanner.code.packages import joined_programs, split_hits
from skillvouch.scanner.code.sources import Hit, SourceCode, Template
from skillvouch.scanner.code.triage import worth_parsing

__all__ = ["Hit", "SourceCode", "Template", "analyse", "connected_to"]


def analyse(
    sources: Sequence[SourceCode],
    candidates: Candidates = triggers_in,
    budget: Budget | None = None,
    files: Sequence[str] = (),
    data: Mapping[str, str] = {},
) -> list[Hit]:
    """Every hit in one unit's code. A source that was not followed has an `over-limit` hit with the cause.

    `candidates(text)` gives the indexes of the `triggers()` that may occur in a lower-case `text`. It may
    name too many; it only saves time, and the hits are the same without it. `files` says which of the
    unit's files pays for each source, where that is not its own. `data` has the text of its other files.
    """
    budget = budget or Budget()
    files = files or [source.file for source in sources]
    if programs := joined_programs(sources):
        whole = [program.source for program in programs]
        paying = [files[program.parts[0]] for program in programs]
        return split_hits(_analyse(whole, candidates, budget, paying, data), programs, sources)
    return _analyse(sources, candidates, budget, files, data)


def _analyse(
    sources: Sequence[SourceCode],
    candidates: Candidates,
    budget: Budget,
    files: Sequence[str],
    data: Mapping[str, str],
) -> list[Hit]:
    keywords = [Keywords(source, candidates, budget) for source in sources]
    data_files = DataFiles(data, candidates, budget)
    wanted, over_limit = [], []
    for index, own in enumerate(keywords):
        try:
            with budget.charging(files[index]):
                if worth_parsing(own, keywords) or data_files.feed(own):
                    wanted.append(index)
        except OverLimit as cause:
            over_limit.append(Hit("over-limit", index, 0, 0, str(cause)))
    if not wanted:
        return over_limit
    from skillvouch.scanner.code.taint.unit import UnitAnalysis

    return over_limit + UnitAnalysis(keywords, files, data_files, budget).follow(wanted)
