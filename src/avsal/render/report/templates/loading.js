// Getting the data and the video, and saying so when either cannot be had.

const byId = (id) => document.getElementById(id);
const video = byId("video");
const data = window.REPORT?.checksum === Number(document.body.dataset.checksum) ? window.REPORT : null;
const LENGTH_TOLERANCE = 0.5; // seconds
const INTO_FRAME = 0.002; // seconds; a seek to a frame's very start may show the frame before

function warn(text) {
  if (byId("problems").textContent.includes(text)) return;
  byId("problems").append(Object.assign(document.createElement("p"), { className: "alert problem", textContent: text }));
}

function showProblem(text) {
  warn(text);
  document.querySelector("main").hidden = byId("keys").hidden = true;
}

const missing = (name, contents) =>
  `The file “${name}” is missing or damaged. It holds ${contents}, and belongs in the same folder as this page. ` +
  "Ask the sender for it; if the files came in an archive, unpack them all.";
const mismatched = (name) => `The file “${name}” belongs to another report. Ask the sender for the one made with this page.`;
const cutShort = (name) => `The file “${name}” is cut short or damaged, so the video stops before its end. Ask the sender for it again.`;

function videoFailed() {
  const { name } = video.dataset;
  if (!video.canPlayType('video/mp4; codecs="avc1.64001f"')) {
    showProblem("This browser cannot play H.264 video. Open the page in another.");
  } else if (!name) {
    showProblem(CUT_SHORT);
  } else {
    showProblem(video.videoWidth ? cutShort(name) : missing(name, "the video and its heat maps"));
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

// A file that is cut short still states its whole length, so a second player tries its last frame. Where that is
// missing, Firefox gives an error, and Chromium ends the seek without having decoded anything.
function checkLastFrame() {
  const probe = Object.assign(document.createElement("video"), { muted: true, preload: "auto", src: video.src });
  let decodedBefore;
  const finish = (isMissing) => {
    if (isMissing) warn(cutShort(video.dataset.name));
    probe.onerror = probe.onseeked = null;
    probe.removeAttribute("src");
    probe.load(); // frees its decoder
    video.dataset.checked = "";
  };
  probe.onloadeddata = () => {
    decodedBefore = probe.webkitDecodedFrameCount;
    probe.currentTime = data.frames.at(-1) + INTO_FRAME;
  };
  // A hidden tab may decode nothing.
  probe.onseeked = () => finish(decodedBefore > 0 && probe.webkitDecodedFrameCount === decodedBefore && !document.hidden);
  probe.onerror = () => finish(true);
}

function checkVideo() {
  if (!video.dataset.name) return;
  // The size is a stamp of this report. The sound may outlast the picture, so a video that is longer may be ours.
  const fits = video.videoWidth === data.size[0] && video.videoHeight === data.size[1] && video.duration > data.duration - LENGTH_TOLERANCE;
  if (!fits) showProblem(mismatched(video.dataset.name));
  else if (video.src.startsWith("http") && !canSeek()) copyWholeVideo();
  else checkLastFrame();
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
if (video.error) videoFailed();
video.addEventListener("error", videoFailed);
if (byId("video-data")) video.src = unpackVideo(byId("video-data").textContent);
