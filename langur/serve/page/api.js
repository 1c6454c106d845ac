// The server's HTTP API, and the token that opens it.

class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Fires "change" when the page gains or loses its token. */
export const session = new EventTarget();

export const hasToken = () => sessionStorage.getItem("token") !== null;

export function setToken(token) {
  if (token) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
  session.dispatchEvent(new Event("change"));
}

// Large whole numbers keep their digits, since a person may be approving them.
const exactly = (_, value, { source }) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value);

export const parseJson = (text) => JSON.parse(text, exactly);

async function send(path, { body, headers, signal, token = sessionStorage.getItem("token") } = {}) {
  let response;
  try {
    response = await fetch(`v1/runs${path}`, {
      method: body === undefined ? "GET" : "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
      body: JSON.stringify(body),
      signal,
    });
  } catch {
    signal?.throwIfAborted();
    throw new Error("The server cannot be reached.");
  }
  if (response.ok || response.status === 304) return response;
  if (response.status === 401) {
    if (token === sessionStorage.getItem("token")) setToken(null);
    throw new Refused(401, "That is not this server's token.");
  }
  const problem = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Refused(response.status, problem.error);
}

const read = async (path, options) => parseJson(await (await send(path, options)).text());
const runPath = (id) => `/${encodeURIComponent(id)}`;

export const checkToken = (token) => send("?limit=0", { token });
export const listRuns = (query, signal) => read(`?${new URLSearchParams(query)}`, { signal });
export const startRun = (body, key) => read("", { body, headers: { "Idempotency-Key": key } });
export const readSnapshot = (id, signal) => read(`${runPath(id)}/snapshot`, { signal });
export const downloadRun = async (id) => (await send(`${runPath(id)}/agent`)).blob();
export const cancelRun = (id) => send(`${runPath(id)}/cancel`, { body: {} });
export const resumeRun = (id) => send(`${runPath(id)}/resume`, { body: {} });
export const answerRequest = (id, request, body) => send(`${runPath(id)}/requests/${encodeURIComponent(request)}`, { body });

/** Return a run and its version, or null if it is still at the version that is `known`. */
export async function readRun(id, known, signal) {
  const response = await send(runPath(id), { signal, headers: known ? { "If-None-Match": known } : {} });
  return response.status === 304 ? null : { run: parseJson(await response.text()), version: response.headers.get("ETag") };
}
