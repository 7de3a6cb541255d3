"""Characters that cannot be seen, or told from a space. They come with text that is copied from a web page."""

import re
import unicodedata

BLANKS = "\u00a0\u1680\u2000-\u200a\u202f\u205f\u2800\u3000\u3164"
"""These look like a space, but YAML takes them for letters."""
WIDTHLESS = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
BLANK = re.compile(f"[{BLANKS}]")
INVISIBLE = re.compile(f"[{BLANKS}{WIDTHLESS}]")
PART_OF_A_NAME = re.compile(
    # A blank between two words, as in the names of some files, and the joiners that some scripts and emoji need.
    f"(?<=[^\\s:,-])[{BLANKS}](?=[^\\s:#])|(?<=[^\\x00-\\x7f])[\u200c\u200d](?=[^\\x00-\\x7f])"
)
COMMENT = re.compile(r"(?:^|(?<=[ \t]))#.*", re.MULTILINE)


def misleading(unquoted: str) -> list[str]:
    """The invisible characters of an unquoted key or value that make it something else than it looks."""
    return INVISIBLE.findall(PART_OF_A_NAME.sub("", unquoted))


def outside_comments(text: str) -> list[int]:
    """The index of each invisible character of a YAML text that is not in a comment."""
    blanked = COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    return [match.start() for match in INVISIBLE.finditer(blanked)]


def cleaned(text: str) -> str:
    """The text as it looks."""
    return INVISIBLE.sub("", BLANK.sub(" ", text))


def message(text: str, index: int, place: object) -> str:
    """The refusal of the character at this index. `place` is what the message calls the text."""
    character = text[index]
    line = text.count("\n", 0, index) + 1
    column = index - text.rfind("\n", 0, index)
    name = unicodedata.name(character, "control character").lower()
    remedy = "Replace it with an ordinary space" if BLANK.match(character) else "Delete it"
    return (
        f"{place}, line {line}: column {column} has an invisible character, a {name} (U+{ord(character):04X}). "
        f"{remedy}."
    )
