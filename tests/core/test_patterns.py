from pathlib import Path

import pytest

from avsal import AvsalError
from avsal.core.files import expand_patterns


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["b.csv", "a.csv", "._a.csv", "a.txt", "p1.tsv", "p[1].tsv", "day [2]/c.csv", "day 2/d.csv"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["a.txt", "*.csv"], ["a.txt", "a.csv", "b.csv"]),
        (["[ab].cs?"], ["a.csv", "b.csv"]),
        (["*/*.csv"], ["day 2/d.csv", "day [2]/c.csv"]),
        (["**/[ac].csv"], ["a.csv", "day [2]/c.csv"]),
        (["p[1].tsv"], ["p[1].tsv"]),
        (["day [2]/*"], ["day [2]/c.csv"]),
        (["missing.csv", "day [2]/missing.csv"], ["missing.csv", "day [2]/missing.csv"]),
    ],
)
def test_patterns_are_expanded_and_names_are_kept(typed, meant, tmp_path):
    assert expand_patterns(typed) == [Path(name) for name in meant]
    assert expand_patterns(tmp_path / name for name in typed) == [tmp_path / name for name in meant]


@pytest.mark.parametrize("pattern", ["*.asc", "nowhere/*"])
def test_a_pattern_that_matches_nothing_is_refused(pattern):
    with pytest.raises(AvsalError, match="none matches it as a pattern"):
        expand_patterns(["a.csv", pattern])
