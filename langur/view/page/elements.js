// The scripts in this folder are joined into one module. All text reaches the page as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const URGENT = ["failed", "in_doubt", "waiting", "running"];
const STATES = { in_doubt: "in doubt", draft: "not checked yet", new: "not planned yet", pending: "to do" };

/** What is on show. Everything but `data` and `nodes` outlives a new snapshot of the same run. */
const view = {
  data: null,
  nodes: new Map(),
  selected: null, // an id
  folds: new Map(), // id to whether it is folded, where the reader has said
  chosen: new Map(), // a template's id to the run whose subtask is drawn
  matches: null, // the nodes that a search found
};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

const stateName = (state) => STATES[state] ?? state;
const stateIcon = (state) => svg("svg", { class: `icon state is-${state}` }, svg("use", { href: `#state-${state}` }));
const urgency = (node) => (URGENT.includes(node.state) ? URGENT.indexOf(node.state) : URGENT.length);
const number = (value) => value.toLocaleString("en");

function duration(seconds) {
  if (seconds < 0.9995) return seconds < 0.001 ? "<1 ms" : `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${number(Math.round(seconds / 60))} min`;
}

const took = (node) => (node.ended ? duration(node.ended - node.started) : "");

/** Index a snapshot. Each node gets its `parent`, its `runs`, and the `card` that stands for it in the graph. */
function index(data) {
  const nodes = new Map();
  for (const given of data.nodes) {
    const parent = nodes.get(given.owner);
    const node = { ...given, parent, runs: [], home: parent?.task ? parent : parent?.home };
    node.card = given.run ? parent : node;
    if (given.run) parent.runs.push(node);
    nodes.set(node.id, node);
  }
  return nodes;
}

/** The node whose layers a card opens into: itself, or one of a template's subtasks. */
function contents(node) {
  if (node.layers) return node;
  const chosen = view.nodes.get(view.chosen.get(node.id));
  if (chosen?.layers) return chosen;
  return node.runs.reduce((best, run) => (run.layers && (!best || urgency(run) < urgency(best)) ? run : best), null);
}
