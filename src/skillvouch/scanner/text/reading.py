"""A text in the normalised forms that rules are matched against."""

from functools import cached_property

from skillvouch.scanner.text.normalise import (
    Excerpt,
    Offsets,
    View,
    tidy,
    unescape,
    unmask,
    unusual_characters,
    utf8,
)
from skillvouch.scanner.text.sentences import Sentences


class Reading:
    """A text, or a `section` of it, in the forms that the scan needs. Spans map back to the whole text."""

    def __init__(
        self, source: str, section: tuple[int, int] | None = None, core: range | None = None
    ) -> None:
        self.source = source
        self.core = core or range(len(source) + 1)
        """The offsets that this section answers for. Sections overlap, but their cores do not."""
        self.unescaped = unescape(Excerpt(source, *(section or (0, len(source)))))
        self.unusual = unusual_characters(self.unescaped.text)
        self.view = unmask(self.unescaped, self.unusual)
        self.data = utf8(self.view.text)

    @cached_property
    def offsets(self) -> Offsets:
        return Offsets(self.data)

    @cached_property
    def sentences(self) -> Sentences:
        return Sentences(self.view.text)

    @cached_property
    def tidied(self) -> View:
        return tidy(self.view.text)
