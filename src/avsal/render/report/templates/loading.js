// Getting the data and the video, and saying so when either cannot be had.

const byId = (id) => document.getElementById(id);
const video = byId("video");
const data = window.REPORT?.checksum === Number(document.body.dataset.checksum) ? window.REPORT : null;
const LENGTH_TOLERANCE = 0.5; // seconds

function showProblem(text) {
  byId("problems").append(Object.assign(document.createElement("p"), { className: "alert problem", textContent: text }));
  document.querySelector("main").hidden = byId("keys").hidden = true;
}

const missing = (name, contents) =>
  `The file “${name}” is missing or damaged. It holds ${contents}, and belongs in the same folder as this page. ` +
  "Ask the sender for it; if the files came in an archive, unpack them all.";
const mismatched = (name) => `The file “${name}” belongs to another report. Ask the sender for the one made with this page.`;
const CUT_SHORT = "This page is damaged or was cut short. Ask the sender for it again.";

function videoFailed() {
  const { name } = video.dataset;
  if (!video.canPlayType('video/mp4; codecs="avc1.64001f"')) {
    showProblem("This browser cannot play H.264 video. Open the page in another.");
  } else {
    showProblem(name ? missing(name, "the video and its heat maps") : CUT_SHORT);
  }
}

// A server that ignores requests for byte ranges makes every seek land at the start. A copy in the browser seeks.
async function copyWholeVideo() {
  const notice = byId("notice"), cause = "This web server cannot send parts of a file (HTTP range requests), so";
  notice.hidden = false;
  notice.textContent = `${cause} the whole video is being downloaded. You can jump about in it when that is done.`;
  try {
    const response = await fetch(video.src);
    if (!response.ok) throw new Error(response.statusText);
    const copy = URL.createObjectURL(await response.blob()), wasPlaying = !video.paused;
    video.src = copy;
    notice.textContent = `${cause} the whole video had to be downloaded. It is ready.`;
    if (wasPlaying) await video.play().catch(() => {}); // the browser may want another click
  } catch {
    notice.textContent = `${cause} jumping about in the video will not work. Save the page and its two files, and open it from there.`;
  }
}

const canSeek = () => video.seekable.length > 0 && video.seekable.end(video.seekable.length - 1) > video.duration - LENGTH_TOLERANCE;

function checkVideo() {
  // The sound may outlast the picture, so only a video that is too short is known to be another.
  const fits = video.videoWidth === data.size[0] && video.videoHeight === data.size[1] && video.duration > data.duration - LENGTH_TOLERANCE;
  if (!fits && video.dataset.name) showProblem(mismatched(video.dataset.name));
  else if (video.src.startsWith("http") && !canSeek()) copyWholeVideo();
}

function unpackVideo(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
}

// The video may have got this far before the script runs.
function onceLoaded(action) {
  if (video.readyState >= video.HAVE_METADATA) action();
  video.addEventListener("loadedmetadata", action);
}

if (data) {
  document.querySelector("main").hidden = byId("keys").hidden = false;
  onceLoaded(checkVideo);
} else {
  const { name } = byId("data").dataset;
  showProblem(!name ? CUT_SHORT : window.REPORT ? mismatched(name) : missing(name, "the timeline and the scores"));
}
// The error is set before its event fires, so doing both could tell of one failure twice.
if (video.error) videoFailed();
else video.addEventListener("error", videoFailed, { once: true });
if (byId("video-data")) video.src = unpackVideo(byId("video-data").textContent);
