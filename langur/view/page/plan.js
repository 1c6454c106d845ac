// The plan's text, with each line linked to its nodes.

const TOKENS =
  /(#.*)|((?:\b[fbr]{1,2})?(?:"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?))|\b(for|in|if|elif|else|return|assert|and|or|not|is|break|continue|pass|lambda|None|True|False)\b|\b(think|subtask)(?=\()/;
const TOKEN_CLASSES = ["", "comment", "string", "keyword", "model"];
const CHUNK = 100; // lines; those of a long plan are made when they come into view
const source = { task: null, text: null, lines: [], linked: new Map(), current: 0, fault: 0 };
const nearby = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && writeChunk(one.target)));

function coloured(line) {
  if (line.length > 2000) return [line];
  return line.split(TOKENS).map((text, place) => (text && place % 5 ? html("span", { class: TOKEN_CLASSES[place % 5] }, text) : text));
}

function writeChunk(chunk) {
  const first = Number(chunk.dataset.first);
  const lines = source.lines.slice(first, first + CHUNK).map((text, place) => {
    const line = first + place + 1;
    const nodes = source.linked.get(line) ?? [];
    const worst = line === source.fault ? "failed" : URGENT.find((state) => nodes.some((node) => node.state === state));
    const classes = `line ${nodes.length ? "linked" : ""} ${worst ? `urgent is-${worst}` : ""} ${line === source.current ? "current" : ""}`;
    const next = () => nodes[(nodes.indexOf(view.nodes.get(view.selected)) + 1) % nodes.length];
    const click = () => nodes.length && getSelection().isCollapsed && select(next());
    const code = html("code", {}, coloured(text));
    code.style.setProperty("--hang", `${Math.min(text.length - text.trimStart().length, 24) + 4}ch`);
    return html("div", { class: classes, "data-line": line, click }, code);
  });
  chunk.replaceChildren(...lines);
}

/** Show the plan that the selected node is in. Clicking a line again goes on to its next node. */
function drawPlan(scroll) {
  const node = view.nodes.get(view.selected);
  const task = (node?.home ?? node) || view.nodes.values().next().value;
  const panel = byId("plan");
  if (task?.id !== source.task || task?.plan !== source.text) {
    Object.assign(source, { task: task?.id, text: task?.plan, lines: task?.plan?.trimEnd().split("\n") ?? [] });
    const starts = Array.from({ length: Math.ceil(source.lines.length / CHUNK) }, (_, place) => place * CHUNK);
    nearby.disconnect();
    panel.replaceChildren(...starts.map((first) => html("div", { class: "chunk", "data-first": first })));
    for (const chunk of panel.children) nearby.observe(chunk);
  }
  source.linked = new Map();
  for (const one of task?.draft ? [] : view.nodes.values()) {
    if (one.home !== task || !one.line) continue;
    const line = Math.min(one.line, source.lines.length);
    if (!source.linked.has(line)) source.linked.set(line, []);
    source.linked.get(line).push(one);
  }
  source.current = task?.draft ? 0 : Math.min(node?.card.line ?? 0, source.lines.length);
  source.fault = task?.draft ? 0 : task?.faultLine;
  byId("whose").textContent = task?.parent ? `of the subtask ${task.id}` : "";
  const wanted = panel.children[Math.floor(Math.max(source.current - 1, 0) / CHUNK)];
  for (const chunk of panel.children) if (chunk === wanted || chunk.firstChild) writeChunk(chunk);
  if (scroll) scrollWithin(panel, panel.querySelector(".current"));
}

/** Unlike scrollIntoView, this leaves a notebook around the page where it is. */
function scrollWithin(panel, element) {
  if (!element) return;
  const [outer, inner] = [panel.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) panel.scrollTop += inner.top - outer.top - outer.height / 3;
}
