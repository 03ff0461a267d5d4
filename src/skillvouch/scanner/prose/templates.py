"""Command templates: the reader must fill in a slot, or the only host is on the reader's own network."""

from skillvouch.scanner.prose.cues import has_cue, without_cue
from skillvouch.scanner.read.documents import Document

_LINE_CHARS = 300


def is_template(document: Document, start: int, end: int) -> bool:
    """Whether the command at the span has a slot for its payload, or sends only to the reader's own host."""
    if not (command := _command_at(document, start, end)):
        return False
    if has_cue("payload_slot", command):
        return True
    rest = without_cue("own_destination", command)
    return rest != command and has_cue("transfer", command) and not has_cue("other_destination", rest)


def _command_at(document: Document, start: int, end: int) -> str:
    """The line that holds the span, in lower case. Nothing if it is long or part of a longer command."""
    first, last = document.line_span(start, end)
    if last - first > _LINE_CHARS:
        return ""
    line, above = document.text[first:last].strip(), document.text[max(0, first - 4) : first].rstrip()
    continued = "\n" in line or line.endswith(("\\", "|")) or above.endswith(("\\", "|"))
    return "" if continued else line.lower()
