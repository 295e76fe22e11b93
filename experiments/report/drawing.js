// What both kinds of replay share: the page's data, pictures, and marks on a canvas.
const UNKNOWN = -1;
const CANVAS_WIDTH = 1280;
const byId = (id) => document.getElementById(id);
const { episodes, shared } = JSON.parse(byId("replays").textContent);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const middle = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
const pictures = new Map();

// A picture, or null until it has loaded. The document then gets the event "picture".
function pictureAt(src) {
  const onload = () => document.dispatchEvent(new Event("picture"));
  if (!pictures.has(src)) pictures.set(src, element("img", { onload, src }));
  return pictures.get(src).naturalWidth ? pictures.get(src) : null;
}

// Clear a canvas, give it these proportions, and return its pen.
function freshPen(canvas, width, height) {
  canvas.width = CANVAS_WIDTH;
  canvas.height = Math.round((height * CANVAS_WIDTH) / width);
  return Object.assign(canvas.getContext("2d"), { imageSmoothingEnabled: false, lineCap: "round", lineJoin: "round" });
}

function stroke(pen, points, style, width) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  Object.assign(pen, { strokeStyle: style, lineWidth: width }).stroke();
}

function outline(pen, [left, top, right, bottom], style, width) {
  Object.assign(pen, { strokeStyle: style, lineWidth: width });
  pen.strokeRect(left + width / 2, top + width / 2, right - left - width, bottom - top - width);
}

function ring(pen, box, style) {
  for (const [strokeStyle, lineWidth] of [["white", 13], [style, 7]]) {
    pen.beginPath();
    pen.arc(...middle(box), Math.max((box[2] - box[0]) * 0.55, 30), 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }
}

function route(pen, boxes, width) {
  stroke(pen, boxes.map(middle), colour("unseen"), width + 8);
  stroke(pen, boxes.map(middle), colour("plan"), width + 3);
}

function inWords(plan) {
  const stretches = [];
  for (const action of plan) {
    if (stretches.at(-1)?.action === action) stretches.at(-1).times += 1;
    else stretches.push({ action, times: 1 });
  }
  return stretches.map(({ action, times }) => (times > 1 ? `${action}×${times}` : action)).join(" ");
}
