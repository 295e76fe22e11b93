// The replay of an episode that was planned from one picture. A step is a reading, and the last step is the plan.
class Planned {
  constructor(replay) {
    this.replay = replay;
    this.home = this.last = replay.readings.length + 1;
    this.columns = replay.columns;
    this.boxes = shared[replay.boxes].map((box) => box.map((edge) => Math.round((edge * CANVAS_WIDTH) / replay.size[0])));
    // Questions are about the whole picture, so their answers go into a list and not onto it.
    this.asks = this.boxes.length > 1 && new Set(this.boxes.map(String)).size === 1;
  }

  place(at) {
    return shared[this.replay.names][at] ?? `row ${Math.floor(at / this.columns)}, column ${at % this.columns}`;
  }

  name(label) {
    return this.replay.labels[label] ?? "unreadable";
  }

  // What the agent believed of each variable after `step` readings, and why.
  beliefs(step) {
    const { replay } = this;
    const truth = shared[replay.truth];
    const group = (variable) => shared[replay.groups]?.[variable] ?? variable;
    const readings = replay.readings.slice(0, step);
    const looked = new Set(readings.map(([variable]) => variable));
    const named = new Map(readings.filter(([, label]) => label !== UNKNOWN).map(([at, label]) => [group(at), label]));
    const final = new Map(replay.revealed);
    const given = new Set(replay.given);
    const imputed = truth.map(() => UNKNOWN);
    for (const [after, variables, labels] of replay.imputations) {
      if (after <= step) variables.forEach((variable, at) => (imputed[variable] = labels[at]));
    }
    return truth.map((real, at) => {
      if (given.has(at)) return { label: real, real, source: "given", wrong: false };
      const revealed = (step === this.last ? final.get(at) : named.get(group(at))) ?? UNKNOWN;
      const label = revealed === UNKNOWN ? imputed[at] : revealed;
      const read = looked.has(at) ? "revealed" : named.has(group(at)) ? "alike" : "imputed";
      const source = label === UNKNOWN ? "unseen" : revealed === UNKNOWN ? "imputed" : read;
      return { label, real, source, wrong: label !== UNKNOWN && label !== real };
    });
  }

  // Go to a step, and return its words, the counts for the key, and what the plan and the list of facts show.
  go(step) {
    const { readings, plan, blame, doubtful, groups } = this.replay;
    Object.assign(this, { step, cells: this.beliefs(step) });
    const count = (kind) => this.cells.filter(({ source }) => source === kind).length;
    const counts = { revealed: count("revealed"), imputed: count("imputed"), unseen: count("unseen") };
    counts.wrong = this.cells.filter(({ wrong }) => wrong).length;
    if (shared[groups]) counts.alike = count("alike");
    if (doubtful.length && step === this.last) counts.doubtful = doubtful.length;
    const facts = this.asks ? this.facts() : [];
    if (step < this.last) {
      const [variable, label] = readings[step - 1] ?? [];
      const reading = `Reading ${step} of ${readings.length}: ${this.name(label)} at ${this.place(variable)}`;
      return { moment: step ? reading : "Before the first reading", counts, facts, plan: [] };
    }
    if (!plan) return { moment: "No plan", counts, facts, plan: [] };
    const at = (blame?.step ?? 0) - 1;
    const broken = element("mark", { textContent: plan[at] });
    const steps = at < 0 ? [inWords(plan)] : [inWords(plan.slice(0, at)), " ", broken, " ", inWords(plan.slice(at + 1))];
    return { moment: `The plan: ${plan.length} steps`, counts, facts, plan: steps };
  }

  // The known facts as list items: the wrong ones first, and then those that hold.
  facts() {
    const known = [...this.cells.entries()].filter(([, { source }]) => source !== "unseen");
    known.sort(([, a], [, b]) => b.wrong - a.wrong || b.label - a.label);
    return known.map(([at, { wrong }]) => {
      const doubt = this.step === this.last && this.replay.doubtful.includes(at) ? ", in doubt" : "";
      return element("li", { textContent: this.describe(at) + doubt, className: wrong ? "mistaken" : "" });
    });
  }

  describe(at) {
    const { label, real, source } = this.cells[at];
    const how = source === "alike" ? "taken from a look-alike" : source;
    const belief = source === "unseen" ? "unknown to the agent" : `${how} as ${this.name(label)}`;
    return this.asks ? `${this.place(at)}: ${this.name(real)}, ${belief}` : `${this.name(real)} at ${this.place(at)}, ${belief}`;
  }

  paint(canvas) {
    const { replay, boxes, step } = this;
    const picture = pictureAt(shared[replay.picture]);
    const pen = freshPen(canvas, ...replay.size);
    if (picture) pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
    if (this.asks || !boxes.length) return;
    const side = boxes[0][2] - boxes[0][0];
    const line = Math.max(1.5, Math.min(side / 14, 5));
    const [shade, revealed, alike, imputed, wrong] = ["unseen", "revealed", "alike", "imputed", "wrong"].map(colour);
    this.cells.forEach(({ source }, at) => {
      const [left, top, right, bottom] = boxes[at];
      pen.setLineDash(source === "alike" ? [line, 3 * line] : []);
      if (source === "revealed") outline(pen, boxes[at], revealed, 1.5 * line);
      if (source === "alike") outline(pen, boxes[at], alike, line / 2);
      if (source !== "unseen" && source !== "imputed") return;
      Object.assign(pen, { globalAlpha: source === "unseen" ? 0.72 : 0.25, fillStyle: shade });
      pen.fillRect(left, top, right - left, bottom - top);
      Object.assign(pen, { globalAlpha: 1, fillStyle: imputed });
      if (source === "unseen") return;
      pen.beginPath();
      pen.arc(...middle(boxes[at]), Math.max(side / 8, 3), 0, 2 * Math.PI);
      pen.fill();
    });
    pen.setLineDash([]);
    if (step === this.last) {
      route(pen, replay.trace.map((at) => boxes[at]), line);
      for (const at of replay.doubtful) ring(pen, boxes[at], colour("doubtful"));
      if (boxes[replay.blame?.variable]) ring(pen, boxes[replay.blame.variable], wrong);
    } else if (step) {
      outline(pen, boxes[replay.readings[step - 1][0]], colour("plan"), line + 3);
    }
    this.cells.forEach((cell, at) => {
      if (!cell.wrong) return;
      const [x, y] = middle(boxes[at]);
      const arm = side * 0.3;
      for (const [style, width] of [["white", 2 * line + 5], [wrong, 2 * line]]) {
        for (const tilt of [arm, -arm]) stroke(pen, [[x - arm, y - tilt], [x + arm, y + tilt]], style, width);
      }
    });
  }
}
