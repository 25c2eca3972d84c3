import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pqk.analysis.findings import diagnose
from pqk.circuits import HeisenbergMap
from pqk.data.digits import Digits
from pqk.data.motifs import Motifs
from pqk.data.preprocessing import Preprocessing
from pqk.learn.study import train_study
from pqk.learn.tuning import Search
from pqk.report.pages import comparison_report, run_report
from tests.analysis.studies import (
    ANGLES,
    AWKWARD,
    blobs,
    dataset,
    hardware_comparison,
    recipe,
    slope,
    studied,
)
from tests.browser import open_page

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def text(self):
        return " ".join(" ".join(self.texts).split())

    def values(self, tag, attribute):
        return [found.get(attribute) for name, found in self.elements if name == tag]


def read(report):
    """The page, once it is known to hold exactly its figures and to need nothing else."""
    page = Page(report.html)
    prefix = "data:image/png;base64,"
    embedded = [b64decode(source.removeprefix(prefix)) for source in page.values("img", "src")]
    assert sorted(embedded) == sorted(report.figures.values())
    assert not page.values("script", "src") and not re.search(r"https?://|url\(", report.html)
    return page


@pytest.fixture(scope="module")
def awkward():
    data = blobs(80, labels=AWKWARD)
    table = data.table.assign(**{"<b>$c$": np.resize(["<u>$", "{% raw %}", "a&amp;b"], 80)})
    data = dataset(table, data.target, name="<i>name", target_name="</p>$\\frac$")
    study = studied(data, recipe(preprocessing=Preprocessing(width=2), bandwidth=(0.5, 1)))
    return run_report(*study, "pqk run data.target='</pre><hr>'")


def assert_plain_text(page):
    for text in (*AWKWARD, "<b>$c$", "<u>$", "{% raw %}", "a&amp;b", "<i>name", "</pre><hr>"):
        assert text in page.text
    assert not {"script", "i", "u", "hr"} & {tag for tag, _ in page.elements}


def test_users_text_stays_text(awkward):
    assert_plain_text(read(awkward))
    assert "decision_regions.png" in awkward.figures


def test_the_page_in_chromium(awkward, tmp_path):
    # Only this copy has a script: it writes down what the browser made of the page.
    probe = """<script>onload = () => {
        document.querySelector("script").remove();
        const drawn = [...document.images].filter(image => image.naturalWidth && image.height);
        const root = document.documentElement;
        Object.assign(document.body.dataset, {
            images: drawn.length,
            requests: performance.getEntriesByType("resource").length,
            overflow: root.scrollWidth - root.clientWidth,
            top: Math.round(document.querySelector("#verdict").getBoundingClientRect().top),
        });
    }</script></body>"""
    path = tmp_path / "report.html"
    path.write_text(awkward.html.replace("</body>", probe), encoding="utf-8")
    page = Page(open_page(path, size=(700, 900)))
    (seen,) = [attributes for tag, attributes in page.elements if tag == "body"]
    assert int(seen["data-images"]) == len(awkward.figures)
    assert (seen["data-requests"], seen["data-overflow"]) == ("0", "0")
    assert int(seen["data-top"]) < 100
    assert_plain_text(page)


def test_the_comparison_of_ibms_recording(mirror, tmp_path_factory):
    comparison = hardware_comparison(tmp_path_factory.getbasetemp())
    page = read(comparison_report(comparison, "pqk compare experiment=cart_hardware"))
    assert page.values("section", "id") == [
        *("verdict", "scores", "predictions", "breakdown", "one-split", "search", "kernels"),
        *("projections", "learning", "diagnostics", "audit", "circuit", "command"),
    ]
    for text in (comparison.verdict.sentence, "frozen", "collapsed", "Z 0.860 0.159", "1.3591"):
        assert text in page.text
    assert "120 of the 180 features are zero in theory" in page.text


def test_the_digits_pictures():
    source = Digits(images=200)
    how = recipe(preprocessing=Preprocessing(width=2), search=Search((1, 10), (1, 8), 3))
    study = train_study(source.split(source.load()), how)
    report = run_report(study, diagnose(study), "pqk run")
    pictures = {"images", "embedding", "decision_regions", "unseen_images", "circuit"}
    assert {f"{name}.png" for name in pictures} <= set(report.figures)
    assert f"{study.quantum.scores['accuracy']:.4f}" in read(report).text
    for name, content in report.figures.items():
        assert np.asarray(Image.open(BytesIO(content)).convert("L")).std() > 10, name


def test_confusion_counts_are_true_by_predicted():
    data = blobs(100, labels=("no", "yes"))
    data = replace(data, target=np.where(np.arange(100) % 10, data.target, "yes"))
    study, findings = studied(data, recipe(search=Search((1,), (1,), 3)))
    (a, b), (c, d) = pd.crosstab(study.split.test.target, study.quantum.predictions).to_numpy()
    assert b != c
    assert f"Quantum no yes no {a} {b} yes {c} {d}" in read(run_report(study, findings, "")).text


@pytest.mark.parametrize(
    "data",
    [replace(slope(), target_name="$a^{$"), blobs(200, 3, (*AWKWARD, *"abcdefghijkl"))],
    ids=["regression", "many classes"],
)
def test_predictions_that_fit_no_table_get_a_figure(data):
    report = run_report(*studied(data), "pqk run")
    assert "predictions.png" in report.figures
    assert "confusion" not in " ".join(filter(None, read(report).values("table", "class")))


def test_a_collapse_is_the_headline():
    study = studied(Motifs(rows=80).load(0), recipe(HeisenbergMap(), preprocessing=ANGLES))
    text = read(run_report(*study, "pqk run")).text
    assert "Collapsed projections" in text and "Quantum (collapsed)" in text
