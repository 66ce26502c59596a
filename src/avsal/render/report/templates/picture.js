// Drawing the video under the heat, the faces and the gaze.

const VIEW_SIDE = 960, HEAT_SIDE = 320; // pixels on the long side
const view = byId("view"), pen = view.getContext("2d");
const [, , pictureWidth, pictureHeight] = data.picture;
const scaledTo = (side) => [pictureWidth, pictureHeight].map((length) => Math.ceil(length * side / Math.max(pictureWidth, pictureHeight)));
[view.width, view.height] = scaledTo(VIEW_SIDE);

const [cropped, grey, tinted] = [0, 1, 2].map(() => document.createElement("canvas").getContext("2d"));
for (const { canvas } of [grey, tinted]) [canvas.width, canvas.height] = scaledTo(HEAT_SIDE);
grey.imageSmoothingQuality = "high";

const numbers = (text) => (text ? text.split(" ").map(Number) : []);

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
  // The tile is cut out before it is enlarged, or its neighbours would bleed in.
  const [left, top, width, height] = layer().tile;
  Object.assign(cropped.canvas, { width, height });
  cropped.drawImage(video, left, top, width, height, 0, 0, width, height);
  blend(grey, "copy", cropped);
  // The picture is dimmed, and the lowest third of the heat turns it crimson.
  blend(tinted, "copy", grey);
  blend(tinted, "lighter", grey);
  blend(tinted, "lighter", grey);
  blend(tinted, "difference", "#fff");
  blend(tinted, "multiply", "#bbb");
  blend(pen, "multiply", tinted, opacity);
  blend(tinted, "difference", "#bbb");
  blend(tinted, "multiply", "#f0286e");
  blend(pen, "lighter", tinted, opacity);
  // The rest goes on to yellow.
  blend(grey, "multiply", "#5fd200");
  blend(pen, "lighter", grey, opacity);
}

// `unit` is the size of a pixel of the screen on the canvas. Positions are thousandths of the picture.
function drawFaces({ names, marks }, tick, unit) {
  const values = numbers(marks[tick]), x = view.width / 1000, y = view.height / 1000;
  pen.font = `600 ${12 * unit}px system-ui, sans-serif`;
  for (let at = 0; at < values.length; at += 6) {
    const [face, speaks, left, top, right, bottom] = values.slice(at, at + 6);
    pen.strokeStyle = pen.fillStyle = faceColour(face);
    pen.lineWidth = (speaks ? 3 : 1) * unit;
    pen.strokeRect(left * x, top * y, (right - left) * x, (bottom - top) * y);
    if (!speaks) continue;
    const label = `${names[face]} speaks`, width = pen.measureText(label).width + 10 * unit, height = 19 * unit;
    const labelLeft = clamp(left * x - 1.5 * unit, 0, view.width - width), labelTop = Math.max(0, top * y - height);
    pen.fillRect(labelLeft, labelTop, width, height);
    pen.fillStyle = colour("page");
    pen.fillText(label, labelLeft + 5 * unit, labelTop + 14 * unit);
  }
}

function drawGaze(tick, unit) {
  const values = numbers(data.gaze[tick]), radius = Math.min(3 * unit, 5.5);
  Object.assign(pen, { fillStyle: colour("gaze"), strokeStyle: colour("page"), lineWidth: radius / 3 });
  for (let at = 0; at < values.length; at += 2) {
    pen.beginPath();
    pen.arc(values[at] * view.width / 1000, values[at + 1] * view.height / 1000, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
}

function drawPicture(tick) {
  if (video.readyState < video.HAVE_CURRENT_DATA || video.seeking || !view.clientWidth) return;
  const unit = Math.min(2.5, Math.max(view.width / view.clientWidth, view.height / view.clientHeight));
  pen.drawImage(video, ...data.picture, 0, 0, view.width, view.height);
  drawHeat(byId("opacity").valueAsNumber);
  if (model().faces && byId("show-faces").checked) drawFaces(model().faces, tick, unit);
  if (data.gaze && byId("show-gaze").checked) drawGaze(tick, unit);
}
