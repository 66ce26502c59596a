"""The examples in the docs run, and their links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import avsal
from avsal.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# An `output` block shows the first lines that the block before it prints. Of several commands, they are the last one's.
EXAMPLE = re.compile(r"```(console|python)\n(.*?)```(?:\s*```output\n(.*?)```)?", re.S)
EXAMPLES = {page: EXAMPLE.findall(page.read_text("utf-8")) for page in PAGES}


@pytest.fixture(scope="module")
def example_files(tmp_path_factory, drum_video):
    folder = tmp_path_factory.mktemp("examples")
    runpy.run_path(ROOT / "docs/examples.py")["write_examples"](folder)
    (folder / "clips").mkdir()
    for copy in ("talk.mp4", "clips/a.mp4"):
        shutil.copy(drum_video, folder / copy)
    rows = (f"{who},{step / 2},0.5,{90 + 20 * who + step},{100 + 5 * who}" for who in range(4) for step in range(6))
    (folder / "talk.gaze.csv").write_text("\n".join(["observer,time,duration,x,y", *rows]))
    return folder


def words(text):
    return [float(word) if re.fullmatch(r"[-+]?\d+\.\d+", word) else word for word in text.split()]


def roughly(word):
    """The last digits of a score depend on the video encoder and the processor."""
    return pytest.approx(word, rel=0.05, abs=0.01) if isinstance(word, float) else word


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys, example_files):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "examples", copy_function=shutil.copy))
    for language, code, output in EXAMPLES[page]:
        if language == "python":
            exec(code, {"__name__": "__main__"})
            printed = capsys.readouterr().out
        else:
            for line in code.splitlines():
                assert main(shlex.split(line.removeprefix("avsal "), comments=True)) == 0, line
                printed = capsys.readouterr().out
        shown = [roughly(word) for word in words(output)]
        assert words(printed)[: len(shown)] == shown, printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, heading in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if heading:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], heading


def test_every_public_name_has_an_example():
    examples = "".join(code for language, code, _ in EXAMPLES[ROOT / "docs/python.md"] if language == "python")
    assert [name for name in avsal.__all__ if f"avsal.{name}" not in examples and name != "__version__"] == []
