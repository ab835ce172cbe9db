"""HTML rendering. Autoescaping is on, so column names are never interpreted as markup."""

import jinja2

from tascs_ref.analysis import summary
from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.runtime.text import escape_unprintable, format_count

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["escape_unprintable"] = escape_unprintable
TEMPLATES.globals.update(summary=summary, format_count=format_count)


def render_summary_html(fit: AssessedFit) -> str:
    """Return the content of `fit.summary()` as HTML, for a notebook."""
    return TEMPLATES.get_template("summary.html").render(fit=fit)
