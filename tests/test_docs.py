"""The examples in the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import avsal
from avsal.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page: re.findall(r"```(console|python)\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES}


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, drum_video):
    monkeypatch.chdir(tmp_path)
    Path("clips").mkdir()
    for copy in ("talk.mp4", "clips/a.mp4"):
        shutil.copy(drum_video, copy)
    rows = (f"{who},{step / 2},0.5,{90 + 20 * who + step},{100 + 5 * who}" for who in range(4) for step in range(6))
    Path("talk.gaze.csv").write_text("\n".join(["observer,time,duration,x,y", *rows]))
    for language, text in EXAMPLES[page]:
        if language == "python":
            exec(text, {"__name__": "__main__"})
        else:
            for line in text.splitlines():
                assert main(shlex.split(line.removeprefix("avsal "), comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, heading in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if heading:
            assert re.search(f"^#+ {heading.replace('-', '[ -]')}$", target.read_text("utf-8"), re.M | re.I), heading


def test_every_public_name_has_an_example():
    examples = "".join(text for language, text in EXAMPLES[ROOT / "docs/python.md"] if language == "python")
    assert [name for name in avsal.__all__ if f"avsal.{name}" not in examples and name != "__version__"] == []
