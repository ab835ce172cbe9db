"""A Markdown extension that converts formulas to MathML, so the site needs no script or network."""

import html
import re

from latex2mathml.converter import convert
from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor

FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def convert_formula(match: re.Match[str]) -> str:
    """Return the MathML of one formula that Arithmatex marked."""
    return convert(html.unescape(match[2]), display="block" if match[1] == "div" else "inline")


class MathMLPostprocessor(Postprocessor):
    """Replaces each formula in a page's HTML."""

    def run(self, text: str) -> str:
        """Return `text` with its formulas converted."""
        return FORMULA.sub(convert_formula, text)


class MathMLExtension(Extension):
    """The extension that `.zensical.toml` names."""

    def extendMarkdown(self, md: Markdown) -> None:
        """Register the postprocessor to run last."""
        md.postprocessors.register(MathMLPostprocessor(md), "mathml", priority=0)
