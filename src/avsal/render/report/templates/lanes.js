// The ruler and the lanes under it. A lane has `exists`, `paint`, `now` (its value as text) and perhaps `stops`,
// and a `remark` to go under it.

const MARK_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600]; // seconds
const MARK_SPACING = 64; // pixels, at least
const SMALL_FONT = "11px system-ui, sans-serif";

// A canvas at the screen's resolution, with `x` from seconds to pixels.
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const paint = canvas.getContext("2d");
  paint.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(paint, { font: SMALL_FONT, lineJoin: "round", lineCap: "round", textBaseline: "middle" });
  return { paint, width, height, x: (time) => width * time / data.duration };
}

function paintRuler({ paint, width, height, x }) {
  const step = MARK_STEPS.find((seconds) => x(seconds) >= MARK_SPACING) ?? data.duration;
  paint.fillStyle = colour("quiet");
  for (let count = Math.ceil(CLOCK_START / step - 1e-6); count * step < CLOCK_START + data.duration; count++) {
    const left = Math.round(x(count * step - CLOCK_START)), label = clockText(count * step, step < 1 ? 1 : 0);
    paint.fillRect(left, height / 4, 1, height / 2);
    if (left + 6 + paint.measureText(label).width < width) paint.fillText(label, left + 5, height / 2 + 1);
  }
}

// Unbroken runs of [x, value], from a value or null for each tick. Ticks that share a pixel are averaged.
function runsOf(values, x) {
  const runs = [];
  let run = null;
  values.forEach((value, tick) => {
    if (value === null) return void (run = null);
    if (!run) runs.push(run = []);
    const left = Math.round(x(data.ticks[tick]));
    if (run.at(-1)?.left !== left) run.push({ left, sum: 0, count: 0 });
    run.at(-1).sum += value;
    run.at(-1).count++;
  });
  return runs.map((pixels) => pixels.map(({ left, sum, count }) => [left, sum / count]));
}

function paintShares({ paint, width, height, x }, shares, fill) {
  paint.fillStyle = fill;
  paint.moveTo(0, height);
  for (const [left, share] of runsOf(shares, x)[0]) paint.lineTo(left, height * (1 - share));
  paint.lineTo(width, height * (1 - shares.at(-1)));
  paint.lineTo(width, height);
  paint.fill();
}

// One scale for all models, so that they compare.
const scored = data.models.filter(({ score }) => score);
const extreme = (pick, start) => scored.reduce((all, { score }) => score.values.reduce((a, b) => pick(a, b), all), start);
const [lowestScore, highestScore] = [extreme(Math.min, 0), Math.ceil(extreme(Math.max, 1))];

function paintScore({ paint, width, height, x }) {
  const top = 8, bottom = height - 11; // the marks go under it
  const y = (score) => top + (bottom - top) * (highestScore - score) / (highestScore - lowestScore);
  const line = (values, strokeStyle, lineWidth) => {
    Object.assign(paint, { strokeStyle, lineWidth });
    paint.beginPath();
    for (const run of runsOf(values, x)) {
      paint.moveTo(run[0][0] - 0.1, y(run[0][1])); // so that a lone value is a dot
      for (const [left, score] of run) paint.lineTo(left, y(score));
    }
    paint.stroke();
  };
  paint.fillStyle = colour("line");
  for (const level of [0, highestScore]) paint.fillRect(0, Math.round(y(level)), width, 1);
  for (const other of scored) if (other !== model()) line(other.score.values, colour("faint"), 1);
  line(model().score.values, colour("gaze"), 1.5);
  for (const level of [0, highestScore]) {
    paint.fillStyle = colour("page");
    paint.fillRect(0, y(level) - 7, paint.measureText(level).width + 8, 14);
    paint.fillStyle = colour("quiet");
    paint.fillText(level, 4, y(level) + 1);
  }
  paint.beginPath();
  paint.fillStyle = colour("warning");
  model().score.worst.forEach((time, index) => {
    paint.moveTo(x(time), height - 8);
    paint.lineTo(x(time) + 5, height);
    paint.lineTo(x(time) - 5, height);
    const labelWidth = paint.measureText(index + 1).width, fitsRight = x(time) + 7 + labelWidth < width;
    paint.fillText(index + 1, fitsRight ? x(time) + 7 : x(time) - 7 - labelWidth, height - 4);
  });
  paint.fill();
}

function paintTurns({ paint, height, x }) {
  const { names, turns } = model().faces;
  paint.font = `600 ${SMALL_FONT}`;
  for (const { face, start, end } of turns) {
    paint.fillStyle = faceColour(face);
    paint.fillRect(x(start), 0, Math.max(1, x(end - start) - 1), height);
    paint.fillStyle = colour("page");
    if (x(end - start) > paint.measureText(names[face]).width + 10) paint.fillText(names[face], x(start) + 5, height / 2 + 1);
  }
}

function paintShots({ paint, width, height, x }) {
  data.shots.forEach(({ start, transition }, index) => {
    const slant = transition === "gradual" ? height / 3 : 0;
    paint.fillStyle = colour(index % 2 ? "quiet" : "faint");
    paint.beginPath();
    for (const corner of [[x(start) + slant, 0], [width, 0], [width, height], [x(start) - slant, height]]) paint.lineTo(...corner);
    paint.fill();
  });
}

function speakersNow() {
  const { names, turns } = model().faces, time = timeNow() + INTO_FRAME;
  return turns.filter(({ start, end }) => start <= time && time < end).map(({ face }) => names[face]).join(", ") || "no one";
}

function whyHeatIsLate() {
  const { speakerDelay } = model();
  if (!speakerDelay) return [];
  return [`The heat reaches a new speaker ${speakerDelay} s late on purpose: it predicts eyes, which take a moment to get there.`];
}

function listWorstMoments() {
  const buttons = model().score.worst.map((time, index) => {
    const rank = Object.assign(document.createElement("b"), { textContent: index + 1 });
    const button = Object.assign(document.createElement("button"), { type: "button", onclick: () => seek(time) });
    button.append(rank, ` ${clockText(CLOCK_START + time, 2)}`);
    return button;
  });
  return buttons.length ? ["Worst first:", ...buttons] : [];
}

const shotStarts = data.shots.map(({ start }) => start);
const LANES = {
  score: {
    exists: () => model().score,
    paint: paintScore,
    now: (tick) => model().score.values[tick]?.toFixed(2).replace("-", "−") ?? "no gaze",
    stops: () => model().score.worst,
    isRanked: true,
    remark: listWorstMoments,
  },
  turns: {
    exists: () => model().faces?.turns.length,
    paint: paintTurns,
    now: speakersNow,
    stops: () => model().faces.turns.map(({ start }) => start),
    remark: whyHeatIsLate,
  },
  speech: {
    exists: () => data.heard,
    paint: (canvas) => paintShares(canvas, data.speech, colour("quiet")),
    now: (tick) => percent(data.speech[tick]),
  },
  "sound-weight": {
    exists: () => data.heard && model().soundWeight,
    paint: (canvas) => paintShares(canvas, model().soundWeight, colour("heat")),
    now: (tick) => percent(model().soundWeight[tick]),
  },
  shots: {
    exists: () => data.shots.length > 1,
    paint: paintShots,
    now: () => `${indexAt(shotStarts, timeNow()) + 1} of ${data.shots.length}`,
    stops: () => shotStarts.slice(1),
  },
};
const shownLanes = () => Object.entries(LANES).filter(([, lane]) => lane.exists());

// The lane's next stop (1) or its last (-1), if there is one.
function stopFromHere(id, direction) {
  if (!LANES[id].exists()) return undefined;
  if (LANES[id].isRanked) {
    // After the last, or away from them all, the next is the first.
    const stops = LANES[id].stops(), here = stops.findIndex((stop) => Math.abs(stop - timeNow()) <= INTO_FRAME);
    return stops[(here + direction) % stops.length];
  }
  const beyond = LANES[id].stops().filter((stop) => direction * (stop - timeNow()) > INTO_FRAME);
  return direction > 0 ? beyond[0] : beyond.at(-1);
}

function whyLanesAreAbsent() {
  const { faces, findsSpeakers, guessesSpeakers, soundWeight } = model(), reasons = [];
  if (!findsSpeakers) reasons.push("This model does not work out who speaks.");
  else if (!faces?.turns.length) reasons.push(`This model finds no ${faces ? "one speaking" : "faces"} in this video.`);
  else if (guessesSpeakers) reasons.push("Where there is no sound, speakers were guessed from the picture.");
  if (!data.heard) reasons.push("The models had no sound to listen to.");
  else if (!soundWeight && data.models.some((other) => other.soundWeight)) reasons.push("Sound weight is not measured for this model.");
  return reasons.join(" ");
}

function paintLanes() {
  for (const [id, lane] of Object.entries(LANES)) byId(id).hidden = !lane.exists();
  byId("end").textContent = `/ ${clockText(CLOCK_START + data.duration, 2)}`;
  byId("absent").textContent = whyLanesAreAbsent();
  paintRuler(surface(byId("ruler").querySelector("canvas")));
  for (const [id, lane] of shownLanes()) lane.paint(surface(byId(id).querySelector("canvas")));
}

function showRemarks() {
  for (const [id, lane] of shownLanes()) byId(id).querySelector(".remark").replaceChildren(...lane.remark?.() ?? []);
}

function showTime(tick) {
  const clock = clockText(CLOCK_START + timeNow(), 2);
  byId("clock").textContent = clock;
  byId("ruler").setAttribute("aria-valuenow", timeNow());
  byId("ruler").setAttribute("aria-valuetext", clock);
  for (const track of document.querySelectorAll(".track")) track.style.setProperty("--played", timeNow() / data.duration);
  for (const [id, lane] of shownLanes()) {
    byId(id).querySelector("output").textContent = lane.now(tick);
    if (!lane.stops) continue;
    // Not `disabled`, which would drop the keyboard's focus at the last stop.
    byId(`${id}-back`).setAttribute("aria-disabled", stopFromHere(id, -1) === undefined);
    byId(`${id}-on`).setAttribute("aria-disabled", stopFromHere(id, 1) === undefined);
  }
}
