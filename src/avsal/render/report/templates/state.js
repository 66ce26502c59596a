// What is chosen, and where the playhead is. Everything on the page is drawn from this, and never from its controls.

const FACE_COLOURS = ["#6cb6ff", "#ff8fc7", "#b6e86a", "#c9a2ff", "#ffd866", "#7fe0e8"];
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const faceColour = (face) => FACE_COLOURS[face % FACE_COLOURS.length];
const percent = (share) => `${Math.round(100 * share)}%`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// A model's layers are its whole map, and then its cues. The video has a tile for each, in that order.
const tiles = data.tiles.values();
for (const model of data.models) {
  model.layers = [{}, ...model.cues];
  for (const layer of model.layers) layer.tile = tiles.next().value;
}

const chosen = { model: 0, layer: 0 };
let isAtOpening = false; // the frame that the page opens on is only a poster: playing starts from the beginning
const model = () => data.models[chosen.model];
const layer = () => model().layers[chosen.layer];

// The index of the last of the rising `times` that has come by `time`.
function indexAt(times, time) {
  let low = 0, high = times.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (times[middle] <= time + INTO_FRAME / 2) low = middle;
    else high = middle - 1;
  }
  return low;
}

const frameNow = () => indexAt(data.frames, video.currentTime);
const timeNow = () => data.frames[frameNow()];
const tickNow = () => indexAt(data.ticks, timeNow());

// The clock is that of a player on the original file, which counts from the file's start.
const CLOCK_START = data.origin - data.fileStart;

function clockText(seconds, decimals) {
  const rounded = Math.max(0, Number(seconds.toFixed(decimals)));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// The address holds the view, so that Back, a reload and a shared link all return to it.
function saveView() {
  const view = new URLSearchParams({ model: chosen.model, cue: chosen.layer });
  if (!isAtOpening) view.set("t", (timeNow() + CLOCK_START).toFixed(3));
  try {
    history.replaceState(null, "", `#${view}`);
  } catch {
    // A sandboxed preview may not change its address.
  }
}

function savedView() {
  const view = new URLSearchParams(location.hash.slice(1));
  const indexIn = (list, name) => (list[Number(view.get(name))] ? Number(view.get(name)) : 0);
  const modelIndex = indexIn(data.models, "model");
  const time = view.has("t") ? Math.max(0, Number(view.get("t")) - CLOCK_START || 0) : undefined;
  return { model: modelIndex, layer: indexIn(data.models[modelIndex].layers, "cue"), time };
}
