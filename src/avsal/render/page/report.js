"use strict";
const data = window.REPORT;
const byId = (id) => document.getElementById(id);
const video = byId("video"), view = byId("view"), timeline = byId("timeline");
const places = new Map(data.layers);
const models = [...places.keys()].filter((layer) => !layer.includes("|"));
const FACE_COLOURS = ["#6cb6ff", "#ff8fc7", "#b6e86a", "#c9a2ff", "#ffd866", "#7fe0e8"];
const HEAT = "#ffa53c", GAZE = "#46ffdc", QUIET = "#9aa2b6";
let model = models[0], layer = model;

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}
const numbers = (text) => (text ? text.split(" ").map(Number) : []);
const faceColour = (face) => FACE_COLOURS[face % FACE_COLOURS.length];
const cuesOf = (name) => [...places.keys()].filter((other) => other.startsWith(name + "|"));
const cueName = (name) => name.split("|").at(-1).replaceAll("_", " ");

// Shown on the container's clock, as in every table that avsal writes.
function clock(seconds) {
  const tenths = Math.max(0, Math.round((seconds + data.origin) * 10));
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function tickAt(time) {
  let low = 0, high = data.times.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (data.times[middle] <= time + 0.002) low = middle;
    else high = middle - 1;
  }
  return low;
}

// The picture

const scale = Math.max(1, 960 / Math.max(...data.picture));
[view.width, view.height] = data.picture.map((side) => Math.round(side * scale));
const pen = view.getContext("2d");
const [grey, tinted] = [0, 1].map(() =>
  Object.assign(document.createElement("canvas"), { width: data.tile[0], height: data.tile[1] }).getContext("2d"));

function blend(target, operation, source, alpha = 1) {
  Object.assign(target, { globalCompositeOperation: operation, globalAlpha: alpha });
  if (typeof source === "string") {
    target.fillStyle = source;
    target.fillRect(0, 0, target.canvas.width, target.canvas.height);
  } else {
    target.drawImage(source.canvas, 0, 0, target.canvas.width, target.canvas.height);
  }
  Object.assign(target, { globalCompositeOperation: "source-over", globalAlpha: 1 });
}

// Blending alone does the colouring: a page opened from disk may not read the pixels of a video beside it.
function drawHeat(opacity) {
  grey.drawImage(video, ...places.get(layer), ...data.tile, 0, 0, ...data.tile);
  blend(tinted, "copy", grey);
  blend(tinted, "lighter", grey);
  blend(tinted, "lighter", grey);
  blend(tinted, "difference", "#fff");
  blend(tinted, "multiply", "#bbb");
  blend(pen, "multiply", tinted, opacity);
  blend(tinted, "difference", "#bbb");
  blend(tinted, "multiply", "#f0286e");
  blend(pen, "lighter", tinted, opacity);
  blend(grey, "multiply", "#5fd200");
  blend(pen, "lighter", grey, opacity);
}

function drawFaces(values, unit) {
  const x = view.width / 1000, y = view.height / 1000;
  pen.font = `600 ${13 * unit}px system-ui, sans-serif`;
  for (let at = 0; at < values.length; at += 6) {
    const [face, speaks, left, top, right, bottom] = values.slice(at, at + 6);
    pen.strokeStyle = pen.fillStyle = faceColour(face);
    pen.lineWidth = (speaks ? 3 : 1) * unit;
    pen.strokeRect(left * x, top * y, (right - left) * x, (bottom - top) * y);
    if (!speaks) continue;
    const label = `${data.names[face]} speaks`, wide = pen.measureText(label).width + 10 * unit;
    const labelX = Math.min(left * x - 1.5 * unit, view.width - wide), labelY = Math.max(0, top * y - 20 * unit);
    pen.fillRect(labelX, labelY, wide, 20 * unit);
    pen.fillStyle = "#101218";
    pen.fillText(label, labelX + 5 * unit, labelY + 14.5 * unit);
  }
}

function drawGaze(values, unit) {
  Object.assign(pen, { fillStyle: GAZE, strokeStyle: "#0a141e", lineWidth: unit });
  for (let at = 0; at < values.length; at += 2) {
    pen.beginPath();
    pen.arc(values[at] * view.width / 1000, values[at + 1] * view.height / 1000, 3 * unit, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
}

function draw() {
  const time = video.currentTime, tick = tickAt(time);
  if (video.readyState >= video.HAVE_CURRENT_DATA) {
    const unit = Math.min(2, Math.max(view.width / view.clientWidth, view.height / view.clientHeight));
    pen.drawImage(video, 0, 0, ...data.picture, 0, 0, view.width, view.height);
    drawHeat(byId("opacity").valueAsNumber);
    if (byId("show-faces").checked) drawFaces(numbers(data.faces[tick]), unit);
    if (byId("show-gaze").checked) drawGaze(numbers(data.gaze[tick]), unit);
  }
  byId("clock").textContent = `${clock(time)} / ${clock(data.duration)}`;
  byId("playhead").style.left = `${Math.min(100, 100 * time / data.duration)}%`;
  timeline.setAttribute("aria-valuenow", time.toFixed(2));
  timeline.setAttribute("aria-valuetext", clock(time));
  for (const row of byId("cues").querySelectorAll(".row")) {
    const shares = data.series["share:" + row.querySelector("input").value];
    if (shares) measure(row, shares[tick]);
  }
}

// The lists

function addRow(parent, name, group, value) {
  const row = element(group ? "label" : "div", parent, { className: "row" });
  if (group) element("input", row, { type: "radio", name: group, value, checked: value === model });
  element("span", row, { className: "name", textContent: name });
  return row;
}

function measure(row, share, text = `${Math.round(100 * share)}%`) {
  const [bar, value] = ["bar", "value"].map((name) =>
    row.querySelector("." + name) ?? element("span", row, { className: name }));
  bar.style.setProperty("--share", `${100 * share}%`);
  value.textContent = text;
}

function chooseModel(name) {
  model = layer = name;
  const cues = byId("cues"), weights = byId("weights");
  for (const row of document.querySelectorAll("#cues .row, #weights .row")) row.remove();
  addRow(cues, "all together", "cue", model);
  for (const cue of cuesOf(model)) {
    addRow(cues, cueName(cue), "cue", cue);
    if (cue in data.weights) measure(addRow(weights.lastElementChild, cueName(cue)), data.weights[cue]);
  }
  byId("cue-measure").textContent = cuesOf(model).some((cue) => "share:" + cue in data.series) ? "Share now" : "";
  weights.hidden = !weights.querySelector(".row");
  drawLanes();
}

// The timeline

function area(paint, x, height, values, colour, most = 1, filled = true) {
  paint.beginPath();
  if (filled) paint.moveTo(0, height);
  values.forEach((value, tick) => {
    if (value !== null) paint.lineTo(x(data.times[tick]), height - (height - 2) * Math.max(0, value) / most);
  });
  Object.assign(paint, { fillStyle: colour, strokeStyle: colour, lineWidth: 1.25, lineJoin: "round" });
  if (!filled) return paint.stroke();
  paint.lineTo(x(data.times.at(-1)), height);
  paint.fill();
}

function lanes() {
  const list = [["Shots", 14, (paint, x, height) => [0, ...data.cuts].forEach((start, index) => {
    paint.fillStyle = index % 2 ? "#6a738c" : "#454c60";
    paint.fillRect(x(start), 0, Math.max(1, x(data.cuts[index] ?? data.duration) - x(start) - 2), height);
  })]];
  list.push(["Speech", 22, (paint, x, height) => area(paint, x, height, data.series.speech, QUIET)]);
  list.push(["Turns", 18, (paint, x, height) => data.turns.forEach(([face, start, end]) => {
    paint.fillStyle = faceColour(face);
    paint.fillRect(x(start), 0, Math.max(1, x(end) - x(start) - 1), height);
    Object.assign(paint, { fillStyle: "#101218", font: "600 11px system-ui, sans-serif" });
    if (x(end) - x(start) > 52) paint.fillText(data.names[face], x(start) + 5, 13);
  })]);
  const listener = [model, ...models].find((name) => `share:${name}|speaker` in data.series);
  if (listener) {
    const [speaker, source] = ["speaker", "source"].map((cue) => data.series[`share:${listener}|${cue}`]);
    list.push(["Sound weight", 30, (paint, x, height) => area(paint, x, height, speaker.map((v, i) => v + source[i]), HEAT)]);
  }
  const scored = models.filter((name) => "nss:" + name in data.means);
  if (scored.length) {
    const most = Math.ceil(scored.flatMap((name) => data.series["nss:" + name]).reduce((a, b) => Math.max(a, b), 1));
    list.push([`NSS, 0–${most}`, 56, (paint, x, height) => {
      for (const name of scored) area(paint, x, height, data.series["nss:" + name], "#454c60", most, false);
      area(paint, x, height, data.series["nss:" + model], GAZE, most, false);
    }]);
  }
  return list;
}

function drawLanes() {
  const list = lanes();
  byId("lane-names").replaceChildren();
  for (const canvas of timeline.querySelectorAll("canvas")) canvas.remove();
  for (const [name, height] of list) element("div", byId("lane-names"), { textContent: name }).style.height = `${height}px`;
  const width = timeline.clientWidth;
  for (const [, height, paintLane] of list) {
    const canvas = element("canvas", timeline, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    canvas.style.height = `${height}px`;
    const paint = canvas.getContext("2d");
    paint.scale(devicePixelRatio, devicePixelRatio);
    paintLane(paint, (time) => width * time / data.duration, height);
  }
  draw();
}

// The controls

function seek(time) {
  video.currentTime = Math.min(Math.max(time, 0), data.duration - 0.01);
  draw();
}

function togglePlay() {
  if (video.paused) video.play().catch(draw); // refused if paused again before it starts
  else video.pause();
}

function chooseNext(group) {
  const inputs = [...document.getElementsByName(group)];
  inputs[(inputs.findIndex((input) => input.checked) + 1) % inputs.length].click();
}

for (const type of ["pointerdown", "pointermove"]) {
  timeline.addEventListener(type, (event) => {
    if (event.buttons !== 1) return;
    timeline.setPointerCapture(event.pointerId);
    seek(data.duration * (event.clientX - timeline.getBoundingClientRect().left) / timeline.clientWidth);
  });
}
document.addEventListener("input", ({ target }) => {
  if (target.name === "model") chooseModel(target.value);
  if (target.name === "cue") layer = target.value;
  video.muted = !byId("sound").checked;
  draw();
});
document.addEventListener("keydown", (event) => {
  const step = event.shiftKey ? 10 : 1;
  const actions = { m: () => chooseNext("model"), c: () => chooseNext("cue") };
  if (!event.target.matches("button, [type=checkbox]")) actions[" "] = togglePlay;
  if (!event.target.matches("[type=radio], [type=range]")) {
    actions.arrowleft = () => seek(video.currentTime - step);
    actions.arrowright = () => seek(video.currentTime + step);
    actions.home = () => seek(0);
    actions.end = () => seek(data.duration);
  }
  const action = actions[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
for (const target of [byId("play"), view]) target.addEventListener("click", togglePlay);
for (const type of ["loadeddata", "seeked"]) video.addEventListener(type, draw);
video.addEventListener("error", () => { byId("problem").hidden = false; });
let animation = 0;
function animate() {
  cancelAnimationFrame(animation);
  byId("play").textContent = video.paused ? "Play" : "Pause";
  draw();
  if (!video.paused) animation = requestAnimationFrame(animate);
}
for (const type of ["play", "pause"]) video.addEventListener(type, animate);
window.addEventListener("resize", drawLanes);

const best = Math.max(...models.map((name) => data.means["nss:" + name] ?? 0));
for (const name of models) {
  const row = addRow(byId("models"), name, "model", name), score = data.means["nss:" + name];
  if (score !== undefined) measure(row, Math.max(0, score) / (best || 1), score.toFixed(2));
}
if (byId("video-data")) {
  const text = atob(byId("video-data").textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  video.src = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
}
chooseModel(model);
