"""Keep a user's text as text in each format that a report is written in."""

import re
import unicodedata
from html import escape

# Controls, lone surrogates, line separators, and the marks that reverse the text after them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

_MARKDOWN_SYNTAX = re.compile(
    r"""[\\`*\[\]<>|&~$\#]
    | (?<![^\W_])_ | _(?![^\W_])    # inside a word, as in gmm_ubm, it is no emphasis
    | :(?=\S) | (?<=www)\.          # emoji and bare links
    | ^[-+](?![\d.])                # lists and rules
    """,
    re.VERBOSE,
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_MENTION = re.compile(r"@(?=\w)")
_WEB_ADDRESS = re.compile(r"https?://\w[\w\-.~:/?#@!$&'()*+,;=%]*", re.ASCII | re.IGNORECASE)

_LATEX_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    # After a row's end, a bracket or a star would be read as an argument of that command.
    **{character: f"{{{character}}}" for character in "[]*'-"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # The usual commands for these two bring in a bitmap font, which publishers refuse.
    "$": r"$\$$",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "†": r"$^\dagger$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
}
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True)
)


def printable(text: str) -> str:
    """One line, with control characters spelt out. For a terminal, also turn rich's markup off."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """As `printable`, for a traceback or a message that has several lines."""
    return "\n".join(printable(line) for line in text.expandtabs(4).splitlines())


def is_web_address(text: str) -> bool:
    """It is http(s), and has no character that could end a link in Markdown."""
    return bool(_WEB_ADDRESS.fullmatch(text))


def html(text: str) -> str:
    return escape(printable(text))


def markdown(text: str) -> str:
    """For a paragraph, heading or table cell. It makes no markup, link or mention."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text).strip())
    return _MENTION.sub("@&#8288;", _NUMBERED.sub(r"\1\\\2", escaped))


def markdown_block(text: str, language: str = "text") -> str:
    """A fenced block that nothing in `text` can close."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{printable_lines(text)}\n{fence}"


def latex(text: str) -> str:
    """ASCII that pdflatex sets with no package. A letter that it lacks becomes its code point."""
    return "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))


def _latex_character(character: str) -> str:
    if character.isascii() or character in _LATEX_SYMBOLS:
        return _LATEX_SYMBOLS.get(character, character)
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def csv_text(text: str) -> str:
    """A text field that a spreadsheet will not run as a formula. The CSV writer adds the quotes."""
    line = printable(text)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
