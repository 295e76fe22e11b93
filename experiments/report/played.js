// The replay of a played episode: each frame beside the agent's map, with its plan.
class Played {
  constructor(replay) {
    this.replay = replay;
    this.last = replay.moments.length - 1;
    this.home = replay.success ? 0 : this.last; // the step at which it opens
    const cells = replay.moments.flatMap(({ changes, route, position }) => [...changes, ...route, ...(position ? [position] : [])]);
    const ends = (axis) => [Math.min, Math.max].map((pick) => cells.reduce((end, cell) => pick(end, cell[axis]), cells[0]?.[axis] ?? 0));
    const [[top, bottom], [left, right]] = [ends(0), ends(1)];
    this.rows = bottom - top + 1;
    this.columns = right - left + 1;
    this.index = ([row, column]) => (row - top) * this.columns + column - left;
    const edge = (cells) => Math.round((cells * CANVAS_WIDTH) / this.columns);
    this.boxes = Array.from({ length: this.rows * this.columns }, (_, at) => {
      const [row, column] = [Math.floor(at / this.columns), at % this.columns];
      return [column, row, column + 1, row + 1].map(edge);
    });
  }

  go(step) {
    const { moments } = this.replay;
    this.moment = moments[step];
    this.labels = this.boxes.map(() => UNKNOWN);
    for (const { changes } of moments.slice(0, step + 1)) {
      for (const [row, column, label] of changes) this.labels[this.index([row, column])] = label;
    }
    const { action, note, plan, reveals } = this.moment;
    const moment = `After ${this.moment.step} of ${moments.at(-1).step} steps: ${action ?? "the end"}${note ? ` (${note})` : ""}`;
    return { moment, counts: { revealed: reveals }, facts: [], plan: plan.length ? [inWords(plan)] : [] };
  }

  describe(at) {
    const name = this.replay.labels[this.labels[at]] ?? "unknown";
    return `${name} at row ${Math.floor(at / this.columns)}, column ${at % this.columns} of the agent's map`;
  }

  paint(canvas) {
    const { replay, moment, boxes } = this;
    const frame = pictureAt(shared[moment.frame]);
    const view = byId("frame");
    if (frame) freshPen(view, frame.width, frame.height).drawImage(frame, 0, 0, view.width, view.height);
    const pen = freshPen(canvas, this.columns, this.rows);
    const sources = new Map(Object.entries(shared[replay.sprites]));
    const sprites = replay.labels.map((name) => sources.has(name) && pictureAt(sources.get(name)));
    const shade = colour("unseen");
    this.labels.forEach((label, at) => {
      const [left, top, right, bottom] = boxes[at];
      pen.fillStyle = label === UNKNOWN ? shade : `hsl(${label * 137} 45% 60%)`;
      pen.fillRect(left, top, right - left, bottom - top);
      if (sprites[label]) pen.drawImage(sprites[label], left, top, right - left, bottom - top);
    });
    route(pen, moment.route.map((cell) => boxes[this.index(cell)]), 5);
    if (moment.position) ring(pen, boxes[this.index(moment.position)], colour("revealed"));
  }
}
