"""Reads the examples of the manual, so that tests run what users read."""

import re

from harness import ROOT


def examples(page, language):
    """The text of each of a page's code blocks in that language."""
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
