"""A piece of code, and where it stands in its document."""

from typing import NamedTuple

from skillvouch.scanner.code.sources import SourceCode
from skillvouch.scanner.read.documents import Document


class Snippet(NamedTuple):
    source: SourceCode
    document: Document
    start: int
    end: int
    live: bool = False
    """It runs with no one's say: a script, a hook or load-time shell."""
    note: str = ""

    @classmethod
    def inside(
        cls, document: Document, span: tuple[int, int], code: str | None = None, language: str = "shell"
    ) -> "Snippet":
        """The code at a span. `code` is given where it had to be decoded."""
        text = document.text[span[0] : span[1]] if code is None else code
        return cls(SourceCode(document.name, language, text, False), document, *span)

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a part of the code is in the document. For decoded code, its line or all of it."""
        code = self.source.text
        if self.end - self.start == len(code):
            return self.start + start, self.start + end
        line = code[start:end].partition("\n")[0]
        found = self.document.text.find(line, self.start + start, self.end) if line else -1
        return (found, found + len(line)) if found >= 0 else (self.start, self.end)
