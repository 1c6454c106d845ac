"use strict";
const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const ENDED = ["done", "failed", "cancelled"];
let selected = null, following = null, snapshot = null, listed = "";

// Text that cannot hide or reorder what a person is asked to approve.
const visible = (text) =>
  text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
const asText = (value) => visible(typeof value === "string" ? value : JSON.stringify(value, null, 2));

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function complain(error) {
  byId("problem").textContent = error?.message ?? "";
  byId("problem").hidden = !error;
}

function admit(open) {
  byId("entry").hidden = open;
  byId("side").hidden = !open;
  if (open) return;
  sessionStorage.removeItem("token");
  following?.abort();
  byId("run").hidden = true;
  selected = null;
}

async function call(path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" };
  const response = await fetch(`v1/runs${path}`, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.status === 401) admit(false);
  if (!response.ok) throw new Error(response.status === 401 ? "That is not this server's token." : (await response.json()).error);
  return response;
}

// Large whole numbers keep their digits, since a person may be approving them.
const exact = (_, value, { source }) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value);
const get = async (path, signal) => JSON.parse(await (await call(path, null, signal)).text(), exact);
const act = (work) => (event) => {
  event.preventDefault();
  complain(null);
  work(event).then(list).catch(complain);
};

function stamp(element, status) {
  element.textContent = element.dataset.status = status;
  return element;
}

async function list() {
  if (!sessionStorage.getItem("token")) return admit(false);
  const { runs, total } = await get(byId("waiting").checked ? "?status=waiting" : "");
  admit(true);
  if (!selected && runs.length) select(runs[0].id);
  byId("empty").hidden = Boolean(selected);
  byId("count").value = total > runs.length ? `${runs.length} of ${total}` : total;
  if (listed === (listed = JSON.stringify([runs, selected]))) return;
  const row = (run) => {
    const time = make("time", {}, new Date(run.created * 1000).toLocaleString());
    const button = make("button", { onclick: act(async () => select(run.id)), ariaCurrent: run.id === selected });
    button.append(make("b", {}, visible(run.task)), time, stamp(make("span"), run.status));
    return make("li", {}, button);
  };
  byId("runs").replaceChildren(...runs.map(row));
}

function requestForm(run, request) {
  const field = make("input", { autocomplete: "off" });
  const send = (body) => act(async () => call(`/${run}/requests/${encodeURIComponent(request.call_id)}`, JSON.stringify(body())));
  const button = (label, body, className = "") => make("button", { type: "button", className, onclick: send(body) }, label);
  const typed = () => {
    try {
      return request.answer_schema.type === "string" ? field.value : JSON.parse(field.value, exact);
    } catch {
      return field.value;
    }
  };
  const hinted = (hint) => Object.assign(field, { placeholder: hint, ariaLabel: hint });
  const form = make("form", { onsubmit: (event) => event.preventDefault() }, make("p", {}, visible(request.question)));
  let choices;
  if (request.kind === "approval" || request.kind === "repair") {
    const deny = button("Deny", () => ({ value: false, reason: field.value || null }));
    choices = [button("Approve", () => ({ value: true }), "primary"), deny, hinted("Why not (optional)")];
  } else if (request.kind === "in_doubt") {
    const done = button("It was done", () => ({ value: "done", result: field.value ? typed() : null }));
    const others = [button("Retry", () => ({ value: "retry" })), button("Fail", () => ({ value: "fail" }))];
    choices = [...others, done, hinted("Its result (optional)")];
  } else if (request.input.options) {
    choices = request.input.options.map((label, at) => button(visible(label), () => ({ value: (request.answer_schema.enum ?? [true, false])[at] })));
  } else {
    form.onsubmit = send(() => ({ value: typed() }));
    choices = [hinted(request.kind === "budget" ? 'A larger budget, such as {"steps": 500}' : "Your answer"), make("button", { className: "primary" }, "Answer")];
  }
  const lines = Object.entries(request.arguments).map(([name, value]) => `${visible(name)}: ${request.kind === "repair" ? asText(value) : visible(JSON.stringify(value))}`);
  if (request.kind !== "question" && lines.length) form.append(make("pre", {}, lines.join("\n")));
  form.append(make("div", { className: "choices" }, ...choices));
  form.dataset.id = request.call_id;
  return form;
}

async function show(id, signal) {
  const [run, drawn] = await Promise.all([get(`/${id}`, signal), get(`/${id}/snapshot`, signal)]);
  signal.throwIfAborted();
  snapshot = { ...drawn, requests: [] }; // the forms above the viewer show those
  draw();
  stamp(byId("status"), run.status);
  byId("id").textContent = id;
  byId("cancel").hidden = ENDED.includes(run.status);
  byId("outcome").textContent = asText(run.error ?? run.value ?? "");
  byId("outcome").hidden = !byId("outcome").textContent;
  // A form that is still wanted stays as it is, with whatever is being typed in it.
  const wanted = new Map(run.requests.map((request) => [request.call_id, request]));
  for (const form of [...byId("requests").children]) if (!wanted.delete(form.dataset.id)) form.remove();
  byId("requests").append(...[...wanted.values()].map((request) => requestForm(id, request)));
  return run.status;
}

// Events only say that something changed. EventSource is not used, since it cannot send a token but in the URL.
async function follow(id, signal) {
  while (!signal.aborted) {
    try {
      if (ENDED.includes(await show(id, signal))) return;
      const events = (await call(`/${id}/events`, null, signal)).body.getReader();
      while (!(await events.read()).done) {
        await show(id, signal);
        await sleep(150);
      }
    } catch {
      await sleep(1000); // the list says what is wrong
    }
  }
}

function select(id) {
  following?.abort();
  following = new AbortController();
  selected = id;
  byId("requests").replaceChildren();
  byId("run").hidden = false;
  byId("viewer").src ||= "viewer";
  follow(id, following.signal);
}

const draw = () => snapshot && byId("viewer").contentWindow.postMessage({ type: "langur:snapshot", snapshot }, "*");
addEventListener("message", (event) => event.source === byId("viewer").contentWindow && draw());

byId("entry").onsubmit = act(async () => {
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
});
byId("start").onsubmit = act(async () => {
  select((await (await call("", JSON.stringify({ task: byId("task").value }))).json()).id);
  byId("task").value = "";
});
byId("waiting").onchange = act(async () => {});
byId("cancel").onclick = act(() => call(`/${selected}/cancel`, "{}"));
byId("download").onclick = act(async () => {
  const href = URL.createObjectURL(await (await call(`/${selected}/agent`)).blob());
  make("a", { href, download: `${selected}.json` }).click();
  URL.revokeObjectURL(href);
});

// A fragment never reaches the server, and this takes it out of the address bar.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", takeToken);
takeToken();

(async () => {
  for (let failed = false; ; await sleep(1500)) {
    try {
      await list();
      if (failed && sessionStorage.getItem("token")) complain(null);
      failed = false;
    } catch (error) {
      complain(error instanceof TypeError ? new Error("The server cannot be reached.") : error);
      failed = true;
    }
  }
})();
