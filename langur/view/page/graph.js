// The graph: drawing, panning and zooming. A large one is drawn only where it is in view.

const DRAWN_WHOLE = 400; // boxes
const [SMALLEST, LEGIBLE, LARGEST] = [0.15, 0.7, 2.5];
const stage = byId("graph");
const camera = { x: 0, y: 0, zoom: 1, moved: false };
let picture = null;
let redrawing = 0;

function inView(left, top, right, bottom) {
  const { x, y, zoom } = camera;
  return right * zoom + x > 0 && bottom * zoom + y > 0 && left * zoom + x < camera.width && top * zoom + y < camera.height;
}

/** The box that a node is drawn in: its own, or that of the folded group that hides it. */
function boxFor(node) {
  while (node && !picture.boxOf.has(node)) node = node.parent;
  return picture.boxOf.get(node);
}

function drawGraph() {
  let { boxes, edges } = picture;
  if (boxes.length > DRAWN_WHOLE) {
    const seen = (box) => inView(box.x - box.width / 2, box.y - 10, box.x + box.width / 2, box.y + box.height);
    boxes = boxes.filter(seen);
    // Of a fan of thousands of edges, only those with their own end in view say anything.
    edges = edges.filter(({ start, end }) => seen(start) || seen(end));
    if (edges.length > 5 * DRAWN_WHOLE) edges = edges.filter(({ start, end }) => seen(start) && seen(end));
  }
  const node = view.nodes.get(view.selected);
  const selected = boxFor(node);
  const sources = new Set((node?.sources ?? []).map((id) => boxFor(view.nodes.get(id))));
  const found = view.matches && new Set(view.matches.map(boxFor));
  const drawn = svg(
    "g",
    {},
    boxes.map((box) => {
      const role = box === selected ? "selected" : sources.has(box) ? "source" : "";
      return drawCard(box, `${role} ${!found ? "" : found.has(box) ? "found" : "dimmed"}`);
    }),
    edges.map(({ start, end, kind, path }) => {
      const lit = selected && (end === selected || (start.node ?? start.source) === selected.node);
      return svg("path", { class: `edge ${kind} ${end.node ? "tip" : ""} ${lit ? "lit" : ""}`, d: path });
    }),
    boxes.flatMap(drawMarks),
  );
  byId("world").replaceChildren(drawn);
}

function drawCard({ node, held, inside, x, y, width, height }, role) {
  const classes = `node ${node.kind} is-${node.state} as-${node.icon} ${node.effect ?? ""} ${inside ? "open" : ""} ${role}`;
  const many = node.runs.length > 1 || (held && !inside);
  const which = inside && held !== node && node.runs.length > 1 ? ` · ${node.runs.indexOf(held) + 1} of ${node.runs.length}` : "";
  let left = 51;
  return svg(
    "g",
    { class: classes, transform: `translate(${x - width / 2} ${y})`, "data-id": node.id },
    svg("title", {}, node.text),
    many && !inside && svg("rect", { class: "card under", x: 6, y: 4, width: width - 12, height }),
    svg("rect", { class: "card", width, height }),
    svg("use", { class: "tile", href: `#tile-${node.icon}`, x: 11, y: 11 }),
    svg("text", { class: "title", x: 51, y: node.detail ? 22 : 31 }, node.title + which),
    svg("text", { class: "detail", x: 51, y: 39 }, node.detail),
    svg("text", { class: "figures", x: width - 12, y: 39 }, node.figures),
    svg("use", { class: "state", href: `#state-${node.state}`, x: width - 27, y: 10 }),
    Object.entries(node.tally ?? {}).map(([state, runs]) => {
      const share = ((width - 63) * runs) / node.runs.length;
      left += share;
      return svg("rect", { class: `tally is-${state}`, x: left - share, y: 45, width: Math.max(share, 2), height: 2 });
    }),
    held &&
      svg(
        "g",
        { class: "fold", role: "button", "aria-label": inside ? "Fold" : "Unfold", transform: "translate(0 26)" },
        svg("circle", { r: 8 }),
        svg("path", { d: inside ? "M-3.5 0h7" : "M-3.5 0h7M0-3.5v7" }),
      ),
  );
}

function drawMarks({ node, x, y, width }) {
  let right = x + width / 2 - 6;
  return (node.marks ?? []).toReversed().map((mark) => {
    const size = mark.length * 6 + 12;
    right -= size + 4;
    return svg(
      "g",
      { class: `mark ${mark.replace(" ", "-")}`, transform: `translate(${right} ${y - 9})` },
      svg("rect", { width: size, height: 15, rx: 7.5 }),
      svg("text", { x: size / 2, y: 11 }, mark),
    );
  });
}

function moveCamera(x, y, zoom = camera.zoom, moved = true) {
  Object.assign(camera, { x, y, zoom, moved });
  byId("world").setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
  if (picture.boxes.length > DRAWN_WHOLE) {
    cancelAnimationFrame(redrawing);
    redrawing = requestAnimationFrame(drawGraph);
  }
}

function zoomBy(factor, x = camera.width / 2, y = camera.height / 2) {
  const zoom = Math.min(LARGEST, Math.max(SMALLEST, camera.zoom * factor));
  const ratio = zoom / camera.zoom;
  moveCamera(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, zoom);
}

/** Show the whole graph if it can be read that way, and otherwise its beginning. */
function fit(smallest = LEGIBLE) {
  const [width, height] = [camera.width - 48, camera.height - 72];
  const whole = Math.min(1.1, width / picture.width, height / picture.height);
  const zoom = whole >= smallest ? whole : Math.max(smallest, Math.min(smallest * 1.3, width / picture.width));
  const middle = picture.width * zoom > width + 1 ? (picture.boxes[0]?.x ?? 0) : picture.width / 2;
  moveCamera(camera.width / 2 - middle * zoom, 24 + Math.max(0, height - picture.height * zoom) / 2, zoom, false);
}

function bringIntoView(box) {
  const { x, y, zoom, width, height } = camera;
  const [middle, top, half] = [box.x * zoom + x, box.y * zoom + y, Math.min(box.width * zoom, width) / 2];
  const across = middle - half < 0 || middle + half > width ? width / 2 - middle : 0;
  const down = top < 12 || top + view.data.sizes.height * zoom > height - 40 ? height / 2 - top : 0;
  if (across || down) moveCamera(x + across, y + down);
}

/** Fold or unfold a group, keeping its head where it is on the screen. */
function toggle(box) {
  if (!box?.held) return;
  view.folds.set(box.node.id, Boolean(box.inside));
  picture = arrange();
  const now = picture.boxOf.get(box.node);
  moveCamera(camera.x + (box.x - now.x) * camera.zoom, camera.y + (box.y - now.y) * camera.zoom);
  drawGraph();
}

/** The nearest box in a direction. */
function neighbour(from, across, down) {
  let [best, least] = [null, Infinity];
  for (const box of picture.boxes) {
    const [x, y] = [box.x - from.x, box.y - from.y];
    const [ahead, aside] = across ? [x * across, Math.abs(y) * 8] : [y * down, Math.abs(x) / 8];
    if (ahead > 1 && ahead + aside < least) [best, least] = [box, ahead + aside];
  }
  return best;
}

const pointers = new Map();
let travelled = 0;

stage.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  pointers.set(event.pointerId, event);
  travelled = 0;
});
addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  if (!event.buttons) return void pointers.clear(); // released outside the frame
  pointers.set(event.pointerId, event);
  const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
  travelled += Math.abs(x) + Math.abs(y);
  const other = [...pointers.values()].find((one) => one !== event);
  const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
  if (other) zoomBy(apart(event) / apart(last));
  else if (travelled > 4) moveCamera(camera.x + x, camera.y + y);
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));

stage.addEventListener("click", (event) => {
  if (travelled > 4) return;
  const node = view.nodes.get(event.target.closest(".node")?.dataset.id);
  if (event.target.closest(".fold")) toggle(picture.boxOf.get(node));
  else select(node);
});
stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const { left, top } = stage.getBoundingClientRect();
    const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 120);
    if (event.ctrlKey || event.metaKey) zoomBy(factor, event.clientX - left, event.clientY - top);
    else moveCamera(camera.x - event.deltaX, camera.y - event.deltaY);
  },
  { passive: false },
);
