"""A study as one page, or in a notebook."""

import os
from pathlib import Path

from tablewood.atomic import write_atomically
from tablewood.report.page import render_overview, render_page
from tablewood.workflow.reporting.contents import gather_contents
from tablewood.workflow.reporting.overview import overview_of
from tablewood.workflow.study import Study


def render_report(study: Study) -> str:
    """The page's text, which can always be encoded as UTF-8."""
    return render_page(gather_contents(study))


def write_report(study: Study, path: str | os.PathLike[str]) -> Path:
    page = render_report(study)
    with write_atomically(path) as file:
        file.write(page.encode())
    return Path(path)


def notebook_view(study: Study) -> str:
    """It asks the model nothing, so that showing a study takes no time."""
    return render_overview(overview_of(study))
