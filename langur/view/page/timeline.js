// What overlapped: a bar for each step, in as few rows as will hold them.

const canvas = byId("timeline");
const AXIS = 18; // pixels
let bars = [];
let pauses = [];
let span = { seconds: 0, rows: 0 };

function packTimeline() {
  const steps = [...view.nodes.values()].filter((node) => node.started && node.card.kind === "step" && !node.runs.length && !node.task);
  steps.sort((one, other) => one.started - other.started);
  const latest = steps.reduce((most, node) => Math.max(most, node.ended ?? node.started), 0);
  const end = (node) => node.ended ?? (node.state === "running" ? latest : node.started);
  const busy = steps.reduce((sum, node) => sum + end(node) - node.started, 0);
  const rows = [];
  let [origin, reached] = [steps[0]?.started, steps[0]?.started];
  pauses = [];
  bars = steps.map((node) => {
    // A run that waited a day for an answer would otherwise be all gap.
    const idle = node.started - reached;
    if (idle > Math.max(2, busy)) {
      origin += idle;
      pauses.push({ at: node.started - origin, idle });
    }
    reached = Math.max(reached, end(node));
    let row = rows.findIndex((free) => free <= node.started);
    if (row < 0) row = rows.length;
    rows[row] = end(node);
    return { node, row, from: node.started - origin, to: end(node) - origin };
  });
  span = { seconds: Math.max(reached - origin, 0.001), rows: rows.length };
  byId("when").hidden = !bars.length;
  const overlap = rows.length > 1 ? `up to ${number(rows.length)} steps at once` : "one step at a time";
  const skipped = pauses.reduce((sum, pause) => sum + pause.idle, 0);
  byId("overlap").textContent = skipped ? `${overlap} · ${duration(skipped)} between steps left out` : overlap;
  canvas.style.height = `${AXIS + Math.min(96, rows.length * 18)}px`;
}

function barRectangle({ from, to, row }, width, height) {
  const [scale, pitch] = [(width - 3) / span.seconds, (height - AXIS) / span.rows];
  return [from * scale, row * pitch, Math.max(3, (to - from) * scale - 1), Math.max(1, pitch > 6 ? pitch - 2 : pitch - 0.5)];
}

function drawTimeline() {
  if (!bars.length) return;
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const known = new Map();
  const colour = (name) => {
    if (!known.has(name)) {
      canvas.style.color = `var(--${name === "in_doubt" ? "waiting" : name})`;
      known.set(name, getComputedStyle(canvas).color);
    }
    return known.get(name);
  };
  pen.font = `10.5px ${getComputedStyle(canvas).fontFamily}`;
  const rule = (at, text, y, shade) => {
    const x = (at / span.seconds) * (width - 3);
    pen.fillStyle = colour(shade);
    pen.fillRect(x, 0, 1, height);
    pen.fillStyle = colour("muted");
    if (x + 4 + pen.measureText(text).width < width) pen.fillText(text, x + 4, y);
  };
  const rough = span.seconds / Math.max(2, width / 140);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const tick = Math.max(0.001, unit * [1, 2, 5, 10].find((times) => unit * times >= rough));
  for (let at = 0; at < span.seconds; at += tick) rule(at, at ? duration(at) : "0", height - 3, "line");
  const selected = view.nodes.get(view.selected);
  const picked = (node) => node === selected || node.card === selected;
  const singling = bars.some((bar) => picked(bar.node));
  const painted = new Set(); // thousands of short bars share a few hundred places
  for (const bar of bars) {
    const { node } = bar;
    const [x, y, long, high] = barRectangle(bar, width, height);
    const pixel = `${Math.round(x)} ${Math.round(y)} ${Math.round(long)}`;
    if (painted.has(pixel) && node !== selected && node.state === "done") continue;
    painted.add(pixel);
    pen.globalAlpha = singling && !picked(node) ? 0.35 : 1;
    pen.fillStyle = colour(URGENT.includes(node.state) ? node.state : node.card.icon);
    pen.beginPath();
    pen.roundRect(x, y, long, high, high > 6 ? 3 : 0);
    pen.fill();
    if (high >= 12 && long > 40 && pen.measureText(node.id).width < long - 10) {
      pen.fillStyle = colour(pen.globalAlpha < 1 ? "ink" : "paper");
      pen.globalAlpha = 1;
      pen.fillText(node.id, x + 5, y + high / 2 + 3.5);
    }
  }
  pen.globalAlpha = 1;
  for (const { at } of pauses) rule(at, "", 0, "waiting");
}

function barAt({ offsetX, offsetY }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  return bars.findLast((bar) => {
    const [x, y, long, high] = barRectangle(bar, width, height);
    return offsetX >= x - 1 && offsetX <= x + long + 1 && offsetY >= y && offsetY <= y + high + 1;
  });
}

canvas.addEventListener("click", (event) => select(barAt(event)?.node));
canvas.addEventListener("pointermove", (event) => {
  const node = barAt(event)?.node;
  canvas.title = node ? `${node.id}  ${took(node)}` : "";
});
