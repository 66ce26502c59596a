import os
import shutil

import cv2
import numpy as np
import pytest
import videos
from playwright.sync_api import sync_playwright
from pytest import approx

import avsal
from avsal.render import report

CHROMIUM = os.environ.get("AVSAL_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
NAME = "<img src=x onerror=alert(1)> & #1.mp4" if os.name != "nt" else "a & #1.mp4"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module", params=["embedded", "beside"])
def page_path(request, tmp_path_factory, drum_video):
    folder = tmp_path_factory.mktemp(request.param)
    gaze = avsal.Gaze(["</script>", "=1+1"], [0, 0], [3, 3], [95, 97], [110, 120])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "LONGEST_EMBEDDED", 90 if request.param == "embedded" else 1)
        return avsal.report(shutil.copy(drum_video, folder / NAME), folder / "a #1.html", gaze=gaze)


def test_a_long_films_media_goes_beside_a_small_page(page_path):
    names = {path.name for path in page_path.parent.iterdir()} - {NAME, page_path.name}
    embedded = "embedded" in page_path.parent.name
    assert names == (set() if embedded else {"a #1.html.mp4", "a #1.html.js"})
    assert embedded or page_path.stat().st_size < 30_000
    assert "<img" not in page_path.read_text("utf-8")


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH, or AVSAL_CHROMIUM")
def test_the_page_plays_seeks_and_switches_layers(page_path):
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(), []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on(
            "request", lambda request: request.url.startswith(("file:", "blob:", "data:")) or problems.append(request)
        )
        page.goto(page_path.as_uri())
        page.wait_for_function("video.readyState >= 2")
        assert page.inner_text("h1") == NAME

        page.keyboard.press("Space")
        page.wait_for_function("video.currentTime > 0.2 && video.webkitAudioDecodedByteCount > 0")
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("slider", name="Time").click()
        assert page.evaluate("video.currentTime") == approx(1.5, abs=0.05)
        page.keyboard.press("ArrowRight")
        page.wait_for_function("!video.seeking && video.readyState >= 2")
        assert page.evaluate("video.currentTime") == approx(2.5, abs=0.05)

        def picture():
            return cv2.imdecode(np.frombuffer(page.locator("#view").screenshot(), np.uint8), cv2.IMREAD_COLOR).astype(
                int
            )

        page.get_by_role("radio", name="speaker").check()  # no one speaks, so this layer is empty
        bare = picture()
        page.get_by_role("radio", name="source").check()
        assert videos.left_share(np.abs(picture() - bare).sum(2) > 40) > 0.9
        page.keyboard.press("m")
        assert page.get_by_role("radio", name="deep").is_checked()
        page.get_by_role("radio", name="conversation").check()
        assert page.locator("#weights .name").all_inner_texts() == [
            "center",
            "low level",
            "mute faces",
            "talking faces",
        ]

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert problems == []
