// The page's controls: the replay's player and its links, and the filter of failures.
const PLAY_MS = 8000;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function verdict({ success, status, reason, risk, reveals }) {
  const estimate = risk === null ? "" : `, estimated risk ${(100 * risk).toFixed(2)}%`;
  const doubt = status === "uncertain" ? ". The agent called it uncertain" : "";
  return `${success ? "Right" : `Failed: ${reason}`}${doubt} (${reveals} reveals${estimate})`;
}

function fillMenu(menu) {
  for (const method of new Set(episodes.map((episode) => episode.method))) {
    const group = menu.appendChild(element("optgroup", { label: method }));
    const own = episodes.filter((episode) => episode.method === method);
    own.sort((a, b) => a.run.localeCompare(b.run, "en", { numeric: true }) || a.episode - b.episode);
    for (const { run, episode, success, status, address } of own) {
      const marks = `${success ? "" : "✗ "}${status === "uncertain" ? "? " : ""}`;
      group.append(new Option(`${marks}${method}, ${run}, episode ${episode}`, address));
    }
  }
}

function startReplays() {
  const [menu, slider, canvas, button] = ["episode", "step", "picture", "play"].map(byId);
  let view, pointed, timer;

  function paint() {
    view.paint(canvas);
    const box = view.asks ? null : view.boxes[pointed];
    if (box) outline(canvas.getContext("2d"), box, "white", 4);
    byId("pointed").textContent = box ? view.describe(pointed) : view.asks ? "" : "Point at a cell, or tap it, for its label.";
  }

  function show(step) {
    slider.value = step;
    const { moment, counts, facts, plan } = view.go(slider.valueAsNumber);
    for (const count of document.querySelectorAll(".key b")) {
      count.textContent = counts[count.id] ?? "";
      count.parentElement.hidden = !(count.id in counts);
    }
    byId("moment").textContent = moment;
    byId("facts").replaceChildren(...facts);
    byId("plan").replaceChildren(...plan);
    byId("plan").scrollTop = (byId("plan").querySelector("mark")?.offsetTop ?? 0) - 60;
    paint();
  }

  // The address names the replay and its step. The history's state keeps them when the address names a section.
  function remember(inAddress = true) {
    const address = `${view.replay.address}${slider.valueAsNumber !== view.home ? `?step=${slider.value}` : ""}`;
    byId("link").href = `#${address}`;
    history.replaceState(address, "", inAddress ? `#${address}` : location.href);
  }

  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }

  function stopAt(step) {
    pause();
    show(step);
    remember();
  }

  function play() {
    const interval = Math.min(400, Math.max(40, PLAY_MS / view.last));
    if (slider.valueAsNumber === view.last) show(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      const step = slider.valueAsNumber + Math.ceil((view.last * interval) / PLAY_MS - 0.01);
      (step < view.last ? show : stopAt)(step);
    }, interval);
  }

  // Open the replay at an address, and return whether the page has it.
  function open(address) {
    const [name, step] = (address ?? "").split("?step=");
    const replay = episodes.find((episode) => episode.address === name);
    if (!replay) return false;
    pause();
    view = replay.moments ? new Played(replay) : new Planned(replay);
    pointed = replay.blame?.variable;
    menu.value = name;
    slider.max = view.last;
    canvas.style.width = view.asks ? `${replay.size[0]}px` : ""; // A scene may have only a tiny stand-in picture.
    byId("frame").hidden = !replay.moments;
    document.querySelector(".replay").classList.toggle("played", "moments" in replay);
    byId("outcome").textContent = verdict(replay);
    byId("outcome").className = !replay.success ? "failed" : replay.status === "uncertain" ? "uncertain" : "";
    byId("blame").textContent = replay.blame?.words ?? "";
    byId("notes").textContent = replay.notes?.join(" ") ?? "";
    show(step ?? view.home);
    return true;
  }

  function follow() {
    if (open(location.hash.slice(1))) {
      byId("replay").scrollIntoView();
      slider.focus({ preventScroll: true });
    }
    remember(false);
  }

  function pointAt(cell) {
    if (cell === pointed || !view.boxes[cell]) return;
    pointed = cell;
    paint();
  }

  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    const [x, y] = [offsetX, offsetY].map((offset) => (offset * CANVAS_WIDTH) / canvas.clientWidth);
    pointAt(view.boxes.findIndex((box) => box[0] <= x && x < box[2] && box[1] <= y && y < box[3]));
  };
  canvas.onkeydown = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    pointAt(pointed === undefined ? 0 : pointed + down * view.columns + right);
  };
  fillMenu(menu);
  menu.onchange = () => (open(menu.value), remember());
  slider.oninput = () => (pause(), show(slider.value));
  slider.onchange = () => remember();
  button.onclick = () => (timer ? stopAt(slider.value) : play());
  byId("back").onclick = () => stopAt(slider.valueAsNumber - 1);
  byId("forward").onclick = () => stopAt(slider.valueAsNumber + 1);
  document.addEventListener("picture", paint);
  window.addEventListener("hashchange", follow);
  // A link to the replay that the address already names changes no hash.
  document.addEventListener("click", ({ target }) => target.hash && target.hash === location.hash && follow());
  const richest = episodes.find((episode) => episode.imputations?.length && episode.trace.length) ?? episodes[0];
  open(history.state) || open(richest.address);
  follow();
}

if (episodes.length) startReplays();
byId("filter")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll("#failures tbody tr")) {
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
});
window.addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
