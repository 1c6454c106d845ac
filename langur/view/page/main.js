// Selection, search, the keyboard, and taking a snapshot.

const FORMAT = 1;
const search = byId("search");

function select(node) {
  view.selected = node?.id ?? null;
  listed = PAGE;
  if (node?.run && node.layers) view.chosen.set(node.parent.id, node.id);
  for (let above = node?.card.parent; above; above = above.parent) {
    if (above.run) view.chosen.set(above.parent.id, above.id);
    else view.folds.set(above.id, false);
  }
  picture = arrange();
  if (node) bringIntoView(boxFor(node));
  draw(true);
  byId("details").scrollTop = 0;
}

function draw(scroll) {
  drawGraph();
  drawDetails();
  drawPlan(scroll);
  drawTimeline();
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  const words = (node) => [node.id, node.text, stateName(node.state), node.marks, node.arguments, node.result, node.error];
  const holds = (node) => (node.words ??= words(node).join("\n").toLowerCase()).includes(wanted);
  view.matches = wanted ? [...view.nodes.values()].filter(holds) : null;
  byId("found").textContent = view.matches ? `${number(view.matches.length)} found` : "";
}

function nextMatch(step) {
  const { matches } = view;
  if (!matches?.length) return;
  const now = matches.indexOf(view.nodes.get(view.selected));
  const place = (Math.max(now, step < 0 ? 0 : -1) + step + matches.length) % matches.length;
  select(matches[place]);
  byId("found").textContent = `${number(place + 1)} of ${number(matches.length)}`;
}

function drawHeader({ title, status, totals, requests }) {
  document.title = byId("title").textContent = byId("title").title = title;
  byId("totals").textContent = totals.join(" · ");
  byId("status").replaceChildren(html("span", { class: `chip is-${status}` }, stateName(status)));
  const notice = (state, text, node) => html("button", { class: `alert is-${state}`, click: () => select(node) }, stateIcon(state), html("span", {}, text));
  const tasks = [...view.nodes.values()].filter((node) => node.task);
  const notices = [
    ...requests.slice(0, 3).map(({ node, message }) => notice("waiting", message, view.nodes.get(node))),
    requests.length > 3 && notice("waiting", `${number(requests.length - 3)} more requests wait.`),
    ...tasks.filter((task) => !task.parent && task.error).map((task) => notice("failed", task.error, culprit() ?? task)),
    tasks.some((task) => task.draft) && notice("waiting", "The graph does not show this plan yet. A plan that was given or edited is checked at the next run."),
  ];
  byId("notices").replaceChildren(...notices.filter(Boolean));
}

/** The step that a failed or waiting run is stuck on. */
function culprit() {
  const stuck = [...view.nodes.values()].filter((node) => urgency(node) < 3 && node.parent);
  const above = new Set(stuck.map((node) => node.parent));
  return stuck.find((node) => !above.has(node));
}

function take(data) {
  if (data?.format !== FORMAT) throw new Error(`This viewer draws snapshots of format ${FORMAT}.`);
  const first = view.data?.run !== data.run;
  if (first) {
    Object.assign(view, { selected: null, folds: new Map(), chosen: new Map() });
    camera.moved = false;
  }
  Object.assign(view, { data, nodes: index(data) });
  picture = arrange();
  drawHeader(data);
  packTimeline();
  find();
  measure();
  if (first && culprit()) select(culprit());
  else draw(false);
}

/** Until the reader moves the graph, keep it fitted. With a node selected, only a change of size fits it again. */
function measure() {
  const unseen = !camera.width || !camera.height; // as in a frame that is hidden at first
  const { width, height } = stage.getBoundingClientRect();
  const resized = width !== camera.width || height !== camera.height;
  Object.assign(camera, { width, height });
  if (!unseen && (camera.moved || (view.selected && !resized))) return;
  fit();
  if (view.nodes.has(view.selected)) bringIntoView(boxFor(view.nodes.get(view.selected)));
}

function switchTheme() {
  const root = document.documentElement;
  const dark = (root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.style.colorScheme = dark ? "light" : "dark";
  drawTimeline();
}

function move(across, down) {
  const from = boxFor(view.nodes.get(view.selected));
  const to = from ? neighbour(from, across, down) : picture.boxes[0];
  if (to) select(to.node);
}

const KEYS = {
  "/": () => search.focus(),
  "+": () => zoomBy(1.25),
  "=": () => zoomBy(1.25),
  "-": () => zoomBy(0.8),
  0: () => fit(SMALLEST),
  t: switchTheme,
  Escape: () => select(),
};
const GRAPH_KEYS = {
  ArrowUp: () => move(0, -1),
  ArrowDown: () => move(0, 1),
  ArrowLeft: () => move(-1, 0),
  ArrowRight: () => move(1, 0),
  Enter: () => toggle(boxFor(view.nodes.get(view.selected))),
};

addEventListener("keydown", (event) => {
  if (event.target === search || event.ctrlKey || event.metaKey || event.altKey) return;
  const act = KEYS[event.key] ?? ([stage, document.body].includes(event.target) && GRAPH_KEYS[event.key]);
  if (!act) return;
  event.preventDefault();
  act();
});
search.addEventListener("input", () => {
  find();
  drawGraph();
});
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") nextMatch(event.shiftKey ? -1 : 1);
  if (event.key === "Escape") {
    search.value = "";
    find();
    drawGraph();
    stage.focus();
  }
});
for (const [id, key] of Object.entries({ larger: "+", smaller: "-", fit: "0", theme: "t" })) {
  byId(id).addEventListener("click", KEYS[key]);
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);

// Only the page that frames this one may change what it shows.
addEventListener("message", (event) => {
  if (parent !== window && event.source === parent && event.data?.type === "langur:snapshot") take(event.data.snapshot);
});

take(JSON.parse(byId("snapshot").textContent));
new ResizeObserver(() => {
  measure();
  drawGraph();
  drawTimeline();
}).observe(byId("stage"));
if (parent !== window) parent.postMessage({ type: "langur:ready" }, "*");
