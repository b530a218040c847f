"""Commands that the user can paste into a shell."""

import os
import re
import shlex
import sys


def command_line(*words: object) -> str:
    """A command for the user to paste into the shell of this system."""
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quote_for_windows(word: str) -> str:
    """Double quotes serve both cmd and PowerShell, but each expands something inside them."""
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    if "PROMPT" in os.environ:  # which only cmd sets
        return "^%".join(map(_double_quoted, word.split("%")))
    if re.search('[$`"\u201c-\u201e]', word):
        return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
    return _double_quoted(word)


def _double_quoted(text: str) -> str:
    # A backslash is special only where it comes before a quote.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""') + '"'
