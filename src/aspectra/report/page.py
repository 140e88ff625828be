"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Sequence

import jinja2

from aspectra._version import __version__
from aspectra.records import SENTIMENTS
from aspectra.report import charts, wording
from aspectra.report.marks import SIGNS, palette, read_static
from aspectra.report.section import Section, Subject
from aspectra.report.sections.overview import CAVEAT
from aspectra.report.tally import NEGATIVE, NEUTRAL, POSITIVE
from aspectra.wording import counted

_STYLES = ("base.css", "report.css", "charts.css", "browser.css")
_SCRIPTS = ("text.js", "browser.js", "page.js")


def render_page(subject: Subject, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aspectra.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=wording.percent, signed=wording.signed, counted=counted)
    environment.globals.update(
        subject=subject,
        tally=subject.tally,
        language=subject.model.vocabulary.language,
        colours=len(palette()),
        charts=charts,
        CAVEAT=CAVEAT,
        SENTIMENTS=SENTIMENTS,
        SIGNS=SIGNS,
        NEGATIVE=NEGATIVE,
        NEUTRAL=NEUTRAL,
        POSITIVE=POSITIVE,
    )
    script = "\n".join(map(read_static, _SCRIPTS))
    return environment.get_template("report.html").render(
        sections=sections,
        findings=[(section, finding) for section in sections for finding in section.findings()],
        style="\n".join(map(read_static, _STYLES)),
        script=script,
        # The page's security policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
