// A diff as a table: changed lines with their changed words marked, and the rest folded away.

import { make } from "./dom.js";
import { visible } from "./text.js";

const CONTEXT = 2; // unchanged lines that are shown on each side of a change
const SIGNS = { same: "", removed: "−", added: "+" };
const MARKS = { removed: "del", added: "ins" };

/** Draw the protocol's `ChangedLine`s. */
export function diffTable(lines, label) {
  const isNearChange = (at) => lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some((line) => line.change !== "same");
  const body = make("tbody");
  let folded = [];
  function endFold() {
    if (folded.length) body.append(foldRow(folded));
    folded = [];
  }
  lines.forEach((line, at) => {
    if (isNearChange(at)) {
      endFold();
      body.append(lineRow(line));
    } else {
      folded.push(line);
    }
  });
  endFold();
  return make("table", { className: "diff", ariaLabel: label }, body);
}

function lineRow({ change, number, parts }) {
  const words = parts.map(({ text, changed }) => (changed ? make(MARKS[change], {}, visible(text)) : visible(text)));
  return make("tr", { className: change }, make("td", {}, String(number)), make("td", {}, SIGNS[change]), make("td", {}, ...words));
}

function foldRow(lines) {
  const button = make("button", { type: "button" }, `Show ${lines.length} unchanged ${lines.length === 1 ? "line" : "lines"}`);
  const row = make("tr", {}, make("td", { colSpan: 3 }, button));
  button.onclick = () => row.replaceWith(...lines.map(lineRow));
  return row;
}
