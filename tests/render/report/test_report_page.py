"""The report in a browser, as someone who was sent it would use it."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import quote

import browsers
import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.models import ClipFaces, ClipResult
from avsal.models.contract import BaseModel
from avsal.render.report import page as report
from avsal.vision.faces import Tracks, from_corners

MARKUP = "<img src=x onerror=alert(1)>|</script>"
VIDEO = "<img src=x onerror=alert(1)> & #1.mp4" if os.name != "nt" else "a & #1.mp4"
PAGE = "a #1.html"
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
# The study's film on a player's clock: the left drum is heard, and after a cut two faces are seen in silence.
FIRST_FRAME, CUT, END = 1.3, 5.3, 8.3
NO_GAZE, STRAY_GAZE = (2.3, 3.3), (4.0, 4.6)
FULL, DEEP, OWN = range(3)


@dataclass(frozen=True)
class Own(BaseModel):
    """Predicts the left half, and takes a face there to speak in the last second of each shot."""

    name: ClassVar[str] = "own"
    finds_speakers: ClassVar[bool] = True

    def analyse(self, clip, request):
        left = np.zeros((len(clip.times), 90, 160))
        left[..., :80] = 1
        face = from_corners(np.tile([10.0, 10, 30, 30], (len(left), 1)))
        speaking = clip.times > clip.times[-1] - 0.99
        tracks = ClipFaces.of(clip, Tracks(face[None], np.ones((1, len(left)), bool), (MARKUP,)), speaking[None])
        return ClipResult(maps=left, parts={MARKUP: left, "right_half": left[..., ::-1]}, tracks=tracks)


@pytest.fixture(scope="module")
def talkers(tmp_path_factory):
    table = tmp_path_factory.mktemp("faces") / "faces.csv"
    return videos.talkers([np.zeros(300), videos.syllables(1, 3)], table), table


@pytest.fixture(scope="module")
def study(tmp_path_factory, drum_scene, talkers):
    """A page with gaze and side files."""
    folder, (drums, sounds), (faces, table) = tmp_path_factory.mktemp("study"), drum_scene, talkers
    frames = np.concatenate([drums[:100, ::2, ::2], faces])
    sound = np.pad(sounds[0][: round(3.8 * videos.RATE)], (round(FIRST_FRAME * videos.RATE), round(3.2 * videos.RATE)))
    times = FIRST_FRAME + np.arange(len(frames)) / 25
    video = videos.write(folder / VIDEO, frames, times=times, sounds=[sound], rate=videos.RATE)
    rows = [row.split(",", 1) for row in table.read_text().splitlines()]
    (folder / "faces.csv").write_text("\n".join([",".join(rows[0]), *(f"{float(t) + CUT},{r}" for t, r in rows[1:])]))
    starts = np.array([FIRST_FRAME, NO_GAZE[1], *STRAY_GAZE])
    ends = np.array([NO_GAZE[0], *STRAY_GAZE, END])
    gaze = avsal.Gaze([MARKUP] * 4, starts, ends - starts, [95, 95, 315, 80], [110, 110, 5, 90])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "LONGEST_EMBEDDED", 1)
        models = {"full": "full", "deep": "deep", MARKUP: Own()}
        return avsal.report(video, folder / PAGE, models, gaze=gaze, faces=folder / "faces.csv")


@pytest.fixture(scope="module")
def silent(tmp_path_factory, drum_scene):
    """A page that holds its own video: one shot and one model, with no sound, faces or gaze."""
    return avsal.report(drum_scene[0][:50, ::2, ::2], tmp_path_factory.mktemp("silent") / PAGE, "full", fps=25)


@pytest.fixture(scope="module")
def chromium():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def tabs(chromium):
    """One for each kind of screen, since a new one takes a second."""
    opened = {}

    def tab(phone):
        if phone not in opened:
            page = opened[phone] = chromium.new_page(**(PHONE if phone else {}))
            page.set_default_timeout(1000 * browsers.PATIENCE)
            page.faults = []
            page.on("pageerror", lambda error: page.faults.append(error))
            page.on("dialog", lambda dialog: page.faults.append(dialog))
            local = ("file:", "blob:", "data:", "http://127.0.0.1:")
            page.on("request", lambda request: request.url.startswith(local) or page.faults.append(request))
        return opened[phone]

    return tab, opened


@pytest.fixture
def visit(tabs):
    tab, opened = tabs

    def visit(address, *, phone=False, plays=True, view="#t=0"):
        page = tab(phone)
        page.goto("about:blank")
        page.goto(address if isinstance(address, str) else address.as_uri() + view)
        return settled(page) if plays else page

    yield visit
    for page in opened.values():
        faults, page.faults = page.faults, []
        assert faults == []


def settled(page):
    browsers.until(lambda: page.evaluate("video.readyState >= 2 && !video.seeking"))
    return page


def text(page, selector):
    return page.evaluate(f"document.querySelector({selector!r}).innerText")


def clock(page):
    minutes, seconds = text(settled(page), "#clock").split(":")
    return 60 * int(minutes) + float(seconds)


def go_to(page, time):
    """By a click on the ruler."""
    box = page.locator("#ruler").bounding_box()
    page.mouse.click(box["x"] + box["width"] * (time + 0.02 - FIRST_FRAME) / (END - FIRST_FRAME), box["y"] + 10)
    assert clock(page) == approx(time, abs=0.05)


def choose(page, model, cue=None):
    page.locator("#models .choice").nth(model).click()
    if cue:
        page.locator(".cues:visible .choice", has=page.get_by_text(cue, exact=True)).click()


def pixels(page, selector):
    """RGB, as on the screen."""
    settled(page).evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
    box = page.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
    screen = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)
    return screen[round(box["top"]) : round(box["bottom"]), round(box["left"]) : round(box["right"])]


def heat_on_the_left(page):
    """The share of what is yellow in the picture."""
    red, green, blue = np.moveaxis(pixels(page, "#view"), -1, 0)
    return videos.left_share((red > 190) & (green > 170) & (blue < green - 50))


def swipe(page, selector, across, down):
    page.locator(selector).scroll_into_view_if_needed()
    box, screen = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    for step in range(6):
        point = {"x": box["x"] + 60 + across * step / 5, "y": box["y"] + 8 + down * step / 5}
        screen.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_the_page_plays_seeks_switches_layers_and_comes_back(browser, request, study, silent, tmp_path):
    with ExitStack() as stack:
        if browser == "firefox":
            page = stack.enter_context(browsers.firefox(tmp_path))
        else:
            page = request.getfixturevalue("visit")("about:blank", plays=False)
        page.goto(study.as_uri() + "#t=0")
        assert text(settled(page), "h1") == VIDEO

        page.click("#show-faces")
        page.keyboard.press("Space")
        browsers.until(lambda: page.evaluate("video.currentTime > 0.2"))
        assert page.evaluate("video.mozHasAudio ?? video.webkitAudioDecodedByteCount > 0")
        page.keyboard.press("Space")
        assert page.evaluate("video.paused && !byId('show-faces').checked")
        page.click("#ruler")
        middle = clock(page)
        assert middle == approx((FIRST_FRAME + END) / 2, abs=0.05)
        page.keyboard.press(".")
        assert clock(page) == approx(middle + 0.04)

        page.click('[name=cue-0][value="3"]')
        assert "Sound source" in text(page, "#showing") and heat_on_the_left(page) > 0.9
        page.click(f'[name=model][value="{OWN}"]')
        assert heat_on_the_left(page) > 0.9
        page.keyboard.press("c")
        page.keyboard.press("c")
        assert "Right half" in text(page, "#showing") and heat_on_the_left(page) < 0.1

        page.goto(silent.as_uri() + "#t=0")
        settled(page).keyboard.press("ArrowRight")
        assert clock(page) == 1
        # A change of address that came late would be taken for the end of going back.
        browsers.until(lambda: "t=1.0" in page.evaluate("location.hash"))
        page.go_back()
        assert clock(page) == approx(middle + 0.04)
        assert text(page, "#models .choice:has(:checked) .name") == MARKUP
        assert text(page, ".cues:not([hidden]) .choice:has(:checked) .name") == "Right half"
        assert MARKUP in text(page, "#showing") and heat_on_the_left(page) < 0.1


def test_the_page_says_what_everything_is(visit, study, silent):
    page = visit(study)
    assert "prediction" in text(page, "#summary") and "dots are real gaze" in text(page, "#summary")
    assert "with sound" in text(page, ".facts")
    assert all(word in text(page, "#key") for word in ("Predicted", "Real gaze", "Faces"))
    lines = page.locator(".choice .line, .lane p").all_text_contents()
    assert len(lines) == 3 + 7 + 3 + 5 and all(len(line.split()) > 3 for line in lines)
    assert "0 is chance" in text(page, "#models .legend")
    assert page.locator(".cues:visible .legend .meter").count() == 2  # for the two numbers beside each cue
    assert "No real viewers' gaze" in text(visit(silent), "#summary")


def test_users_text_stays_text(visit, study):
    page = visit(study)
    choose(page, OWN, MARKUP)
    page.keyboard.press("t")
    assert text(settled(page), "#turns output") == MARKUP
    assert text(page, "#showing").count(MARKUP) == 2
    assert page.locator("img").count() == 0


def test_an_empty_layer_says_why(visit, study, silent):
    page = visit(study)
    choose(page, FULL, "Faces")
    assert "Empty at this moment. No face is found" in text(page, "#empty")
    page.get_by_role("button", name="Go to where it shows").click()
    assert clock(page) > CUT and page.is_hidden("#empty")

    page = visit(silent)
    choose(page, FULL, "Sound source")
    assert text(page, "#empty").strip() == "Empty throughout. This cue needs sound, and the models had none."


def test_controls_that_would_do_nothing_are_hidden(visit, study, silent):
    needs_more = ["#sound", "#show-gaze", "#show-faces", "#score", "#turns", "#speech", "#sound-weight", "#shots"]
    needs_more += ["[data-control=next-model]", "#models input"]
    page = visit(study)
    assert all(map(page.is_visible, needs_more))
    choose(page, DEEP)
    assert page.locator(".cues:visible input").count() == 0 and page.is_hidden("[data-control=next-cue]")
    page = visit(silent)
    assert not any(map(page.is_visible, needs_more))
    assert text(page, "#absent") == "This model finds no faces in this video. The models had no sound to listen to."


@pytest.mark.parametrize("lost", [[".mp4"], [".js"], [".mp4", ".js"]], ids="+".join)
def test_the_page_names_the_files_that_it_lacks(visit, study, tmp_path, lost):
    for ending in {"", ".mp4", ".js"} - set(lost):
        shutil.copy(f"{study}{ending}", tmp_path)
    page = visit(tmp_path / PAGE, plays=False)
    browsers.until(lambda: page.locator(".problem").count() == len(lost))
    assert all(f"“{PAGE}{ending}” is missing" in text(page, "#problems") for ending in lost)
    assert page.is_hidden("#play")
    if ".mp4" in lost:  # on a busy machine, the event comes after the script has seen the error
        page.dispatch_event("#video", "error")
    assert page.locator(".problem").count() == len(lost)


@pytest.mark.parametrize("ending", [".mp4", ".js"])
def test_the_page_knows_the_files_of_another_report(visit, study, drum_video, tmp_path, ending):
    shutil.copytree(study.parent, tmp_path, dirs_exist_ok=True)
    other = drum_video.read_bytes() if ending == ".mp4" else b'window.REPORT = {"checksum": 1};'
    (tmp_path / f"{PAGE}{ending}").write_bytes(other)
    assert f"“{PAGE}{ending}” belongs to another report" in visit(tmp_path / PAGE, plays=False).inner_text(".problem")


def test_the_page_knows_the_video_of_a_report_of_the_same_size_and_length(visit, drum_scene, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "LONGEST_EMBEDDED", 0)
    frames = drum_scene[0][:25, ::2, ::2]
    page = avsal.report(frames, tmp_path / "a.html", "center", fps=25)
    avsal.report(frames[:, ::-1], tmp_path / "b.html", "center", fps=25)
    shutil.copy(tmp_path / "b.html.mp4", tmp_path / "a.html.mp4")
    assert "“a.html.mp4” belongs to another report" in visit(page, plays=False).inner_text(".problem")


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_the_page_knows_a_video_that_is_cut_short(browser, request, study, tmp_path):
    whole = study.with_name(f"{PAGE}.mp4").read_bytes()
    with ExitStack() as stack:
        if browser == "firefox":
            page = stack.enter_context(browsers.firefox(tmp_path))
        else:
            page = request.getfixturevalue("visit")("about:blank", plays=False)
        for percent in (100, 50, 90):
            folder = shutil.copytree(study.parent, tmp_path / str(percent))
            (folder / f"{PAGE}.mp4").write_bytes(whole[: len(whole) * percent // 100])
            page.goto((folder / PAGE).as_uri())
            browsers.until(lambda: page.evaluate("'checked' in video.dataset"))
            said = text(page, "#problems")
            assert said == "" if percent == 100 else f"“{PAGE}.mp4” is cut short" in said


@pytest.mark.parametrize("within", ["--page:", 'id="models"', "window.REPORT = ", 'id="video-data"', "function draw()"])
def test_a_page_that_is_cut_short_says_so(visit, silent, tmp_path, within):
    whole = silent.read_text("utf-8")
    (tmp_path / PAGE).write_text(whole[: whole.index(within) + 50], "utf-8")
    assert "This page is damaged or was cut short" in text(visit(tmp_path / PAGE, plays=False), "body")


def test_the_page_opens_where_the_heat_says_something_and_plays_from_the_start(visit, study):
    page = visit(study, view="")
    assert clock(page) >= FIRST_FRAME + 1 and heat_on_the_left(page) > 0.9
    page.evaluate("video.playbackRate = 0.1")
    page.click("#play")
    page.click("#play")
    assert clock(page) < FIRST_FRAME + 1


def test_the_page_says_why_the_heat_reaches_a_new_speaker_late(visit, study):
    page = visit(study)
    assert "reaches a new speaker 0.4 s late on purpose" in text(page, "#turns")
    choose(page, OWN)
    assert "late" not in text(page, "#turns")


def test_the_worst_moments_are_ranked(visit, tmp_path):
    starts = np.array([0, 1, 1.4, 6, 7])  # gaze strays briefly, and later for longer
    gaze = avsal.Gaze(["a"] * 5, starts, np.diff(starts, append=9), [40, 120, 40, 120, 40], [45] * 5)
    page = visit(avsal.report(videos.still(45), tmp_path / "a.html", Own(), gaze=gaze, fps=5))
    worst, second = page.locator("#score .remark button").all()
    assert worst.inner_text().startswith("1 0:06") and second.inner_text().startswith("2 0:01")
    for key, time in [("w", 6), ("w", 1), ("w", 6), ("w", 1), ("Shift+W", 6)]:
        page.keyboard.press(key)
        assert int(clock(page)) == time
    second.click()
    assert int(clock(page)) == 1


def test_speakers_and_sound_weight_are_the_chosen_models(visit, study):
    page = visit(study)
    go_to(page, 6.5)
    assert text(page, "#turns output") == "Person 1" and page.is_visible("#sound-weight")
    choose(page, OWN)
    assert text(page, "#turns output") == "no one" and page.is_hidden("#sound-weight")
    choose(page, DEEP)
    assert page.is_hidden("#turns") and page.is_hidden("#show-faces")
    assert "This model does not work out who speaks" in text(page, "#absent")


def test_sound_weight_is_zero_in_silence_though_a_mouth_moves(visit, study):
    page = visit(study)
    go_to(page, 3.5)
    assert int(text(page, "#sound-weight output").removesuffix("%")) > 20
    go_to(page, 7.3)
    assert page.locator(".cues:visible .choice", has=page.get_by_text("Speaker")).locator(".now").inner_text() != "0%"
    assert text(page, "#sound-weight output") == "0%"


def test_speech_does_not_rise_on_drums(visit, study):
    page = visit(study)
    assert page.evaluate("Math.max(...data.speech)") < 0.1
    go_to(page, 3.5)
    assert int(text(page, "#speech output").removesuffix("%")) < 10


def test_the_score_breaks_where_there_is_no_gaze_and_goes_under_zero(visit, study):
    page = visit(study)
    choose(page, OWN)
    for time, score in [(1.8, "1.00"), (2.8, "no gaze"), (4.3, "\N{MINUS SIGN}1.00"), (7, "1.00")]:
        go_to(page, time)
        assert text(page, "#score output") == score
    lane = pixels(page, "#score canvas")
    line = (lane[..., 1] > 150) & (lane[..., 0] < 100)
    zero = np.flatnonzero((lane == (0x2B, 0x30, 0x3E)).all(2).mean(1) > 0.2)[-1]

    def rows_at(time):
        return np.flatnonzero(line[:, round(line.shape[1] * (time - FIRST_FRAME) / (END - FIRST_FRAME))])

    assert rows_at(1.8).max() < zero < rows_at(4.3).min()
    assert len(rows_at(2.8)) == 0


def test_jumps_to_turns_cuts_and_worst_moments(visit, study):
    page = visit(study)
    choose(page, OWN)
    for button, time in [("Next turn", CUT - 1), ("Next turn", END - 1), ("Previous cut", CUT)]:
        page.get_by_role("button", name=button).click()
        assert clock(page) == approx(time, abs=0.05)
    assert page.get_by_role("button", name="Next cut").is_disabled()
    page.keyboard.press("Home")
    page.keyboard.press("w")
    assert STRAY_GAZE[0] <= clock(page) < STRAY_GAZE[1]


def test_a_step_shows_the_very_next_frame(visit, study):
    page = visit(study)
    page.keyboard.press("s")
    wall_is_blue = []
    for button, time in [("Previous frame", CUT - 0.04), ("Next frame", CUT)]:
        page.get_by_role("button", name=button).click()
        assert clock(page) == approx(time)
        wall = pixels(page, "#view")
        red, _, blue = wall[len(wall) // 8, wall.shape[1] // 2]
        wall_is_blue.append(blue > red + 10)
    assert wall_is_blue == [True, False]


def test_the_clock_is_explained_and_the_ruler_is_marked(visit, study, silent):
    page = visit(study)
    assert clock(page) == FIRST_FRAME and "picture begins 1.3 s in" in text(page, "#clock-note")
    ruler = pixels(page, "#ruler")
    marks = np.flatnonzero((ruler[7:19] == (0xA0, 0xA8, 0xBB)).all((0, 2)))
    assert FIRST_FRAME + marks / ruler.shape[1] * (END - FIRST_FRAME) == approx(np.arange(2, 9), abs=0.02)
    page = visit(silent)
    assert clock(page) == 0 and page.locator("#clock-note").count() == 0


def test_an_excerpt_keeps_a_players_clock(visit, tmp_path):
    """The file's timestamps start at 600 s, and its picture turns white 62 s later."""
    frames = np.repeat(np.uint8([40, 250]), [124, 8])[:, None, None, None] + np.zeros((18, 32, 3), np.uint8)
    video = videos.write(tmp_path / "a.mkv", frames, fps=2, times=600 + np.arange(len(frames)) / 2)
    page = visit(avsal.report(video, tmp_path / "a.html", "center", start=61, end=64))
    note = text(page, "#clock-note")
    assert "excerpt of it, from 1 min 1 s to 1 min 4 s" in note and "add 600.000 s" in note
    page.locator("#opacity").fill("0")
    for time, is_white in [(61, False), (61.5, False), (62, True)]:
        assert clock(page) == time and (np.median(pixels(page, "#view")) > 200) == is_white
        page.keyboard.press(".")


@pytest.mark.parametrize("control", ["#opacity", "#sound", '[name=model][value="1"]', "#frame-back"])
def test_the_keys_work_after_a_click_on_a_control(visit, study, control):
    page, settings = visit(study), "[...document.querySelectorAll('input')].map(i => [i.checked, i.value])"
    page.click(control)
    before = page.evaluate(settings)
    page.keyboard.press("ArrowRight")
    assert clock(page) == approx(FIRST_FRAME + 1)
    page.click(control) if control != "#sound" else page.dblclick(control)
    page.keyboard.press("Space")
    assert not page.evaluate("video.paused") and page.evaluate(settings) == before


def test_a_control_reached_by_tab_keeps_its_own_keys(visit, study):
    page = visit(study)
    page.click("#show-faces")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert text(page, "#showing") == "Predicted by “deep”" and clock(page) == FIRST_FRAME


def test_on_a_phone_the_picture_stays_while_a_cue_is_chosen(visit, study):
    page = visit(study, phone=True)
    page.locator(".cues:visible .choice").last.tap()
    picture = page.locator("#view").bounding_box()
    assert page.evaluate("scrollY") > 300 and 0 <= picture["y"] < 350 - picture["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("(({scrollWidth, clientWidth}) => scrollWidth <= clientWidth)(view.closest('.player'))")


def test_on_a_phone_focus_is_never_behind_the_player(visit, study):
    page = visit(study, phone=True)
    page.locator(".cues:visible input").first.focus()
    page.keyboard.press("ArrowUp")  # to the last cue, far down the page
    for key in ["ArrowUp"] * 6 + ["Shift+Tab"] * 4:
        page.keyboard.press(key)
        player, focused = (page.locator(selector).bounding_box() for selector in (".player", ":focus"))
        assert focused["y"] >= player["y"] + player["height"]


def test_on_a_phone_a_swipe_scrolls_and_a_tap_seeks(visit, study):
    page = visit(study, phone=True)
    swipe(page, "#ruler", 4, -120)
    swipe(page, "#speech .track", 150, 0)
    swipe(page, "#speech .track", 4, 120)
    assert clock(page) == FIRST_FRAME
    page.tap("#speech .track")
    assert clock(page) == approx((FIRST_FRAME + END) / 2, abs=0.05)
    swipe(page, "#ruler", 200, 0)
    assert clock(page) > 6


def test_seeking_works_on_a_server_without_ranges(visit, study):
    with browsers.server_without_ranges(study.parent) as address:
        page = visit(address + quote(PAGE))
        browsers.until(lambda: "It is ready" in text(page, "#notice"))
        assert "range requests" in text(settled(page), "#notice")
        go_to(page, 7)
