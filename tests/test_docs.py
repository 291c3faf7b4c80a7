"""The docs' Python examples run, and their links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from myofield.demo import DEMO_STUDY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
]


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_runs(code, tmp_path, monkeypatch, capsys):
    shutil.copy(DEMO_STUDY, tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out or (tmp_path / "out/report.json").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((.*?)\)", page.read_text())
    ):
        assert (target := page.parent / file if file else page).exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()
