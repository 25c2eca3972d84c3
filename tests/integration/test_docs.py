"""The manual's `python` and `sh` blocks run in order, a page to a folder; `console` ones do not."""

import re
import shlex

import mlflow
import pytest

from tests.commands import ROOT, as_typed, in_folder, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, mirror):
    namespace = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            with in_folder(tmp_path):
                mlflow.set_tracking_uri(None)
                exec(compile(code, page.name, "exec"), namespace)
        elif re.search(r"^(?!pqk |#|$)|[|<>$]", code := code.replace("\\\n", ""), re.MULTILINE):
            shell(tmp_path, "bash", "-euc", code)
        else:
            for words in filter(None, (shlex.split(line, True) for line in code.splitlines())):
                outcome = as_typed(tmp_path, *words[1:])
                assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
