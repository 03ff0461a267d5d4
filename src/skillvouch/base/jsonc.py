"""JSON with comments, as some agents allow in their settings."""

import re

STRING = r'"(?:[^"\\]|\\.)*+"'
COMMENT = r"//[^\r\n]*|/\*.*?\*/"


def blank_comments(text: str) -> str:
    """Comments become spaces, so that offsets stay."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])

    return re.sub(f"{STRING}|{COMMENT}", blank, text, flags=re.DOTALL)
