"use strict";
const UNKNOWN = -1;
const CANVAS_WIDTH = 1280;
const PLAY_MS = 8000;
const byId = (id) => document.getElementById(id);
const { episodes, shared } = JSON.parse(byId("replays").textContent);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// What the agent believed after `step` readings. One step past the last reading is its final word.
function beliefs(replay, step) {
  const truth = shared[replay.truth];
  const revealed = truth.map(() => UNKNOWN);
  const imputed = revealed.slice();
  for (const variable of replay.given) revealed[variable] = truth[variable];
  for (const [variable, label] of step > replay.readings.length ? replay.revealed : replay.readings.slice(0, step)) {
    if (label !== UNKNOWN) revealed[variable] = label;
  }
  for (const [after, variables, labels] of replay.imputations) {
    if (after <= step) variables.forEach((variable, at) => (imputed[variable] = labels[at]));
  }
  const given = new Set(replay.given);
  return truth.map((real, variable) => {
    const label = revealed[variable] === UNKNOWN ? imputed[variable] : revealed[variable];
    const seen = given.has(variable) ? "given" : "revealed";
    const source = label === UNKNOWN ? "unseen" : revealed[variable] === UNKNOWN ? "imputed" : seen;
    return { label, real, source, wrong: label !== UNKNOWN && label !== real };
  });
}

function inWords(plan) {
  const stretches = [];
  for (const action of plan) {
    if (stretches.at(-1)?.action === action) stretches.at(-1).times += 1;
    else stretches.push({ action, times: 1 });
  }
  return stretches.map(({ action, times }) => (times > 1 ? `${action}×${times}` : action)).join(" ");
}

function stroke(pen, points, style, width) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.stroke();
}

function paint(canvas, picture, replay, cells, step) {
  const scale = CANVAS_WIDTH / replay.size[0];
  canvas.width = CANVAS_WIDTH;
  canvas.height = Math.round(replay.size[1] * scale);
  const pen = canvas.getContext("2d");
  const boxes = shared[replay.boxes].map((box) => box.map((edge) => Math.round(edge * scale)));
  const side = boxes[0][2] - boxes[0][0];
  const line = Math.max(1.5, Math.min(side / 14, 5));
  const centre = (at) => [(boxes[at][0] + boxes[at][2]) / 2, (boxes[at][1] + boxes[at][3]) / 2];
  const outline = (at, style, width) => {
    const [left, top, right, bottom] = boxes[at];
    pen.strokeStyle = style;
    pen.lineWidth = width;
    pen.strokeRect(left + width / 2, top + width / 2, right - left - width, bottom - top - width);
  };
  const [shade, revealed, imputed, wrong] = ["unseen", "revealed", "imputed", "wrong"].map(colour);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  pen.lineCap = pen.lineJoin = "round";
  cells.forEach(({ source }, at) => {
    const [left, top, right, bottom] = boxes[at];
    if (source === "revealed") outline(at, revealed, line);
    if (source !== "unseen" && source !== "imputed") return;
    pen.globalAlpha = source === "unseen" ? 0.72 : 0.25;
    pen.fillStyle = shade;
    pen.fillRect(left, top, right - left, bottom - top);
    pen.globalAlpha = 1;
    if (source === "unseen") return;
    pen.beginPath();
    pen.arc(...centre(at), Math.max(side / 8, 3), 0, 2 * Math.PI);
    pen.fillStyle = imputed;
    pen.fill();
  });
  if (step > replay.readings.length) {
    stroke(pen, replay.trace.map(centre), shade, line + 8);
    stroke(pen, replay.trace.map(centre), colour("plan"), line + 3);
  } else if (step) {
    outline(replay.readings[step - 1][0], colour("plan"), line + 3);
  }
  cells.forEach((cell, at) => {
    if (!cell.wrong) return;
    const [x, y] = centre(at);
    const arm = side * 0.3;
    for (const [style, width] of [["white", 2 * line + 5], [wrong, 2 * line]]) {
      for (const tilt of [arm, -arm]) stroke(pen, [[x - arm, y - tilt], [x + arm, y + tilt]], style, width);
    }
  });
}

function startReplays() {
  const [menu, slider, canvas, button] = ["episode", "step", "picture", "play"].map(byId);
  let replay, picture, cells, timer;
  const place = (at) =>
    shared[replay.names][at] ?? `row ${Math.floor(at / replay.columns)}, column ${at % replay.columns}`;
  const name = (label) => replay.labels[label] ?? "unreadable";

  function show() {
    const step = slider.valueAsNumber;
    const count = replay.readings.length;
    cells = beliefs(replay, step);
    for (const kind of ["revealed", "imputed", "unseen"]) {
      byId(kind).textContent = cells.filter(({ source }) => source === kind).length;
    }
    byId("wrong").textContent = cells.filter(({ wrong }) => wrong).length;
    const [variable, label] = replay.readings[step - 1] ?? [];
    let moment = step ? `Reading ${step} of ${count}: ${name(label)} at ${place(variable)}` : "Before the first reading";
    if (step > count) moment = replay.plan ? `The plan: ${replay.plan.length} steps` : "No plan";
    byId("moment").textContent = moment;
    byId("plan").textContent = step > count && replay.plan ? inWords(replay.plan) : "";
    if (picture.complete) paint(canvas, picture, replay, cells, step);
  }

  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }

  function play() {
    const last = Number(slider.max);
    const interval = Math.min(400, Math.max(40, PLAY_MS / last));
    if (slider.valueAsNumber === last) slider.value = 0;
    button.textContent = "Pause";
    timer = setInterval(() => {
      slider.valueAsNumber += Math.ceil((last * interval) / PLAY_MS - 0.01);
      show();
      if (slider.valueAsNumber === last) pause();
    }, interval);
  }

  function open(number) {
    pause();
    menu.value = number;
    replay = episodes[number];
    picture = Object.assign(new Image(), { onload: show, src: shared[replay.picture] });
    slider.max = replay.readings.length + 1;
    slider.value = slider.max;
    const risk = replay.risk === null ? "" : `, estimated risk ${(100 * replay.risk).toFixed(2)}%`;
    const verdict = replay.success ? "Right" : `Failed: ${replay.reason}`;
    byId("outcome").textContent = `${verdict} (${replay.reveals} reveals${risk})`;
    byId("outcome").classList.toggle("failed", !replay.success);
    show();
  }

  function point({ offsetX, offsetY }) {
    const [x, y] = [offsetX, offsetY].map((offset) => (offset * replay.size[0]) / canvas.clientWidth);
    const at = shared[replay.boxes].findIndex((box) => box[0] <= x && x < box[2] && box[1] <= y && y < box[3]);
    if (at < 0) return;
    const { label, real, source } = cells[at];
    const belief = source === "unseen" ? "unknown to the agent" : `${source} as ${name(label)}`;
    byId("pointed").textContent = `${name(real)} at ${place(at)}, ${belief}`;
  }

  for (const method of new Set(episodes.map((episode) => episode.method))) {
    const group = menu.appendChild(Object.assign(document.createElement("optgroup"), { label: method }));
    const own = [...episodes.entries()].filter(([, episode]) => episode.method === method);
    own.sort(([, a], [, b]) => a.run.localeCompare(b.run, "en", { numeric: true }) || a.episode - b.episode);
    for (const [number, { run, episode, success }] of own) {
      group.append(new Option(`${success ? "" : "✗ "}${method}, ${run}, episode ${episode}`, number));
    }
  }
  menu.onchange = () => open(menu.value);
  slider.oninput = () => (pause(), show());
  button.onclick = () => (timer ? pause() : play());
  canvas.onmousemove = point;
  for (const link of document.querySelectorAll("[data-replay]")) {
    link.onclick = () => (open(link.dataset.replay), byId("replay").scrollIntoView());
  }
  open(Math.max(0, episodes.findIndex((episode) => episode.imputations.length && episode.trace.length)));
}

if (episodes.length) startReplays();
byId("filter")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll("#failures tbody tr")) {
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
});
