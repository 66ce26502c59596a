import pytest
import videos

import avsal


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Four seconds of a picture of 320 x 180, at 10 frames a second, without faces or sound."""
    path = tmp_path_factory.mktemp("design") / "clip.mp4"
    videos.write(path, videos.still(40, 5, 180, 320), fps=10)
    return path


@pytest.fixture
def run(clip, tmp_path):
    """Each option that is text of several lines becomes a table. By default p1 is `loud`, and p2 `quiet`."""

    def run(video=clip, model="center", **options):
        options = {"gaze": "observer,condition,time,duration,x,y\np1,loud,0,4,200,150\np2,quiet,0,4,200,150"} | options
        for name, text in options.items():
            if isinstance(text, str) and "\n" in text:
                options[name] = tmp_path / f"{name}.csv"
                options[name].write_text(text, "utf-8")
        return avsal.study(video, model=model, **options)

    return run
