// All that is known of the selected node. With none selected, of the first task.

const PAGE = 50; // runs listed at a time
const EFFECTS = { pure: "changes nothing", read: "reads", write: "writes" };
let listed = PAGE;

const section = (title, ...content) => html("div", { class: "part" }, html("h3", {}, title), ...content);
const block = (title, text, classes = "") => text !== undefined && section(title, html("pre", { class: classes }, text));

const chips = (node) => (node.marks ?? []).map((mark) => html("span", { class: `chip mark ${mark.replace(" ", "-")}` }, mark));

function link(id) {
  const node = view.nodes.get(id);
  return node ? html("button", { class: "link", click: () => select(node) }, id) : html("span", {}, id);
}

function runList(node) {
  const runs = node.runs.toSorted((one, other) => urgency(one) - urgency(other));
  const row = (run) =>
    html(
      "button",
      { class: "run", click: () => select(run) },
      stateIcon(run.state),
      html("code", {}, run.id.split("/").at(-1)),
      html("span", {}, (run.error ?? run.result ?? "").slice(0, 120)),
      html("time", {}, took(run)),
    );
  const more = () => {
    listed *= 4;
    drawDetails();
  };
  return section(
    Object.entries(node.tally).map(([state, runs]) => `${number(runs)} ${stateName(state)}`).join(" · "),
    runs.slice(0, listed).map(row),
    runs.length > listed && html("button", { class: "link more", click: more }, `${number(runs.length - listed)} more`),
  );
}

/** For whoever reviews a plan: every step that may change something. */
function writeList() {
  const writes = [...view.nodes.values()].filter((node) => node.effect === "write");
  const row = (node) => html("button", { class: "run write", click: () => select(node) }, html("code", {}, node.text), chips(node));
  const rest = writes.length > PAGE && html("p", {}, `and ${number(writes.length - PAGE)} more`);
  return section("What it may change", writes.length ? writes.slice(0, PAGE).map(row) : "Nothing: no step writes.", rest);
}

function drawDetails() {
  const node = view.nodes.get(view.selected) ?? view.nodes.values().next().value;
  if (!node) return byId("details").replaceChildren();
  const { card } = node;
  const isTask = card.kind === "task";
  const requests = view.data.requests.filter((request) => [node.id, node.task].includes(request.node));
  const facts = [EFFECTS[card.effect], took(node), ...(node.spent ?? []), node.reused && "reused from before"];
  const notes = (kind) => (node.notes ?? []).filter(([one]) => one === kind).map(([, text]) => text);
  const pairs = node.runs.length ? [] : (requests.find((one) => one.arguments.length) ?? node).arguments ?? [];
  const parts = [
    html("h2", {}, isTask ? "Task" : node.run ? "Run of" : card.kind, !isTask && html("small", {}, node.run ? link(card.id) : node.id)),
    html("p", { class: isTask ? "goal" : "call" }, isTask ? card.text : coloured(card.text)),
    html(
      "p",
      { class: "facts" },
      html("span", { class: `chip is-${node.state}` }, stateName(node.state)),
      chips(node),
      html("span", {}, [node.run && node.id, ...facts].filter(Boolean).join(" · ")),
    ),
    requests.map((request) => block(`Waits for an answer: ${stateName(request.kind)}`, request.message, "alert is-waiting")),
    node.marks?.includes("will ask") && block("Will ask first", node.asks, "alert is-waiting"),
    block("Error", node.error, "alert is-failed"),
    block("Result", node.result),
    isTask && node.state === "planned" && writeList(),
    pairs.length > 0 && section("Arguments", html("dl", {}, pairs.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, html("pre", {}, text))]))),
    node.runs.length > 0 && runList(node),
    node.untrusted && section("Untrusted data from", link(node.untrusted)),
    node.sources && section("Takes values from", node.sources.slice(0, PAGE).map(link)),
    node.after && section("Comes after", node.after.slice(0, PAGE).map(link)),
    notes("assumption").length > 0 && section("Assumed", html("ul", {}, notes("assumption").map((text) => html("li", {}, text)))),
    notes("overview").map((text) => block("The planner saw", text)),
  ];
  byId("details").replaceChildren(...parts.flat().filter(Boolean));
}
