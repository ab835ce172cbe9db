"""The examples in the docs run, and what the docs point to exists.

Every `python` and `sh` block is run, in a directory that holds X.csv and Y.csv. A `bash` block is
one that installs something or needs the reader's own program.
"""

import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from tascs_ref.datasets import NUTRIMOUSE_DIRECTORY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for block in find_code_blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "sh")], ids=lambda p: p.name
)
def test_command_line_examples(page, run):
    for name in "X.csv", "Y.csv":
        shutil.copy(NUTRIMOUSE_DIRECTORY / name, name)
    for line in "".join(find_code_blocks(page, "sh")).splitlines():
        result = run(*shlex.split(line)[1:])
        assert result.code == 0, result.text


def test_the_functions_that_the_method_page_names_exist():
    text = (ROOT / "docs/method.md").read_text(encoding="utf-8")
    names = re.findall(r"`((?!tascs_ref)[a-z]+\.[A-Za-z_.]+)`", text)
    assert len(names) > 20
    for name in set(names) - {"candidate.R"}:
        pkgutil.resolve_name(f"tascs_ref.core.{name}")


def test_the_readme_s_links_exist():
    targets = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert [target for target in targets if not (ROOT / target).exists()] == []
