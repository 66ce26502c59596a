// Playing, seeking and choosing, by pointer and by key.

const DRAG = 8; // pixels that a finger may move and still tap
const SAVE_DELAY = 300; // milliseconds; browsers limit how often the address may change

function draw() {
  const tick = tickNow();
  drawPicture(tick);
  showTime(tick);
  showShares(tick);
  explainEmptyLayer(tick);
}

function drawAll() {
  showChoice();
  paintLanes();
  draw();
}

function choose(modelIndex, layerIndex) {
  Object.assign(chosen, { model: modelIndex, layer: layerIndex });
  showRemarks();
  drawAll();
  saveView();
}

let wantedTime = 0; // for when the video has loaded, or has been replaced by a copy that can seek
function seekFrame(frame) {
  isAtOpening = false;
  wantedTime = data.frames[clamp(frame, 0, data.frames.length - 1)];
  video.currentTime = wantedTime + INTO_FRAME;
  draw();
}

function seek(time) {
  if (time !== undefined) seekFrame(indexAt(data.frames, time));
}

function step(frames) {
  video.pause();
  seekFrame(frameNow() + frames);
}

// At least a frame, even where one is held for longer.
function skip(seconds) {
  const frame = indexAt(data.frames, timeNow() + seconds);
  seekFrame(frame === frameNow() ? frame + Math.sign(seconds) : frame);
}

function togglePlay() {
  if (!video.paused) return video.pause();
  if (isAtOpening || frameNow() === data.frames.length - 1) seekFrame(0);
  video.play().catch(draw); // refused if paused again before it starts
}

let animation = 0;
function animate() {
  cancelAnimationFrame(animation);
  if (video.currentTime >= data.duration) video.pause(); // the sound may go on
  wantedTime = Math.max(wantedTime, video.currentTime);
  const label = video.paused ? "Play" : "Pause";
  if (byId("play").textContent !== label) byId("play").textContent = label;
  draw();
  if (!video.paused) animation = requestAnimationFrame(animate);
}

function restoreView() {
  const { time, ...choice } = savedView();
  Object.assign(chosen, choice);
  showRemarks();
  drawAll();
  seek(time ?? data.opening);
  isAtOpening = time === undefined;
}

// A mouse seeks as it presses and drags. A finger seeks on a tap, or as it drags along the ruler; otherwise it scrolls.
function seekByPointer(track) {
  let start = null, isDragging = false;
  const seekTo = ({ clientX }) => seek(data.duration * (clientX - track.getBoundingClientRect().left) / track.clientWidth);
  track.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    start = event;
    isDragging = event.pointerType === "mouse";
    track.setPointerCapture(event.pointerId);
    if (isDragging) seekTo(event);
  });
  track.addEventListener("pointermove", (event) => {
    if (!start) return;
    const across = Math.abs(event.clientX - start.clientX), down = Math.abs(event.clientY - start.clientY);
    if (!isDragging && Math.max(across, down) > DRAG) {
      isDragging = track.id === "ruler" && across > down;
      if (!isDragging) start = null;
    }
    if (isDragging) seekTo(event);
  });
  track.addEventListener("pointerup", (event) => start && seekTo(event));
  track.addEventListener("lostpointercapture", () => { start = null; });
}

function actionOf({ key, shiftKey }) {
  const direction = shiftKey ? -1 : 1, seconds = shiftKey ? 10 : 1;
  const next = (index, list) => (index + direction + list.length) % list.length;
  return {
    " ": togglePlay,
    arrowleft: () => skip(-seconds),
    arrowright: () => skip(seconds),
    ",": () => step(-1),
    ".": () => step(1),
    home: () => seekFrame(0),
    end: () => seekFrame(Infinity),
    m: () => choose(next(chosen.model, data.models), 0),
    c: () => choose(chosen.model, next(chosen.layer, model().layers)),
    w: () => seek(stopFromHere("score", direction)),
    t: () => seek(stopFromHere("turns", direction)),
    s: () => seek(stopFromHere("shots", direction)),
  }[key.toLowerCase()];
}

function isControlsOwnKey({ target, key }) {
  if (key === " ") return target.matches("button, [type=checkbox], [type=radio]:not(:checked)");
  return /^(Arrow|Home|End)/.test(key) && target.matches("[type=radio], [type=range]");
}

// A control that was reached by Tab keeps its own keys. One that was merely clicked does not.
let wasClicked = false;
document.addEventListener("pointerdown", () => { wasClicked = true; });
document.addEventListener("keydown", (event) => {
  if (event.key === "Tab") wasClicked = false;
  const action = actionOf(event);
  if (!action || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("main").hidden) return;
  if (isControlsOwnKey(event)) {
    if (!wasClicked) return;
    event.target.blur(); // or Firefox would still press it as the key comes up
  }
  event.preventDefault();
  action();
});

document.addEventListener("input", ({ target }) => {
  if (target.name === "model") choose(Number(target.value), 0);
  else if (target.type === "radio") choose(chosen.model, Number(target.value));
  else if (target.id === "sound") video.muted = !target.checked;
  else draw();
});
const onClick = (target, action) => target?.addEventListener("click", action);
onClick(byId("play"), togglePlay);
onClick(view, togglePlay);
onClick(byId("frame-back"), () => step(-1));
onClick(byId("frame-on"), () => step(1));
onClick(byId("empty").querySelector("button"), () => seek(whereLayerShows()));
for (const id of Object.keys(LANES)) {
  onClick(byId(`${id}-back`), () => seek(stopFromHere(id, -1)));
  onClick(byId(`${id}-on`), () => seek(stopFromHere(id, 1)));
}
document.querySelectorAll(".track").forEach(seekByPointer);

let saving = 0;
function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(saveView, SAVE_DELAY);
}
for (const type of ["seeked", "pause"]) video.addEventListener(type, saveSoon);
for (const type of ["loadeddata", "canplay", "seeked"]) video.addEventListener(type, draw);
for (const type of ["play", "pause"]) video.addEventListener(type, animate);
window.addEventListener("hashchange", restoreView);
window.addEventListener("pageshow", drawAll);
new ResizeObserver(drawAll).observe(byId("ruler"));
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--player-height", `${target.offsetHeight}px`))
  .observe(document.querySelector(".player"));
restoreView();
onceLoaded(() => { video.currentTime = wantedTime + INTO_FRAME; });
