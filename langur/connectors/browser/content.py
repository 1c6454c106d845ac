"""A page's text and its tables, with the words that its tree has."""

from playwright.async_api import Locator

from langur.connectors.browser import tree
from langur.connectors.browser.elements import MASKED
from langur.errors import NotDone

MAX_CELLS = 1_000_000
# Not innerText, which reads 10<sup>3</sup> as 103, applies text-transform, and leaves out fields, shadow roots and
# whatever the browser has put off drawing.
_TEXT = r"""
const isShown = one => one.checkVisibility()
  || (getComputedStyle(one).display === 'contents' && isShown(one.parentElement ?? one.getRootNode().host));
const childrenOf = (one, style) => {
  if (style.contentVisibility === 'hidden' || one.matches('iframe, canvas, video, audio')) return [];
  if (one.matches('details:not([open])')) return one.querySelectorAll(':scope > summary');
  return one.assignedNodes?.().length ? one.assignedNodes() : (one.shadowRoot ?? one).childNodes;
};
const valueOf = field => {
  if (field.matches(masked)) return mask;
  if (field.matches('[type=checkbox], [type=radio]')) return String(field.checked);
  return field.matches('select') ? [...field.selectedOptions].map(option => option.label).join(', ') : field.value;
};
const GAPS = ['', ' ', '\n', '\n\n'], SPACES = {collapse: /[ \t\r\n]+/, 'preserve-breaks': /[ \t]+/};
const textOf = (root, withFields) => {
  const pieces = [], pictures = [];
  let gap = 0;  // the widest of the GAPS that were asked for since the last piece
  const widen = to => { gap = Math.max(gap, to); };
  const add = piece => {
    if (!piece) return;
    const besideBreak = /^[\t\n]/.test(piece) || /[\t\n]$/.test(pieces.at(-1));
    if (pieces.length && !(gap === 1 && besideBreak)) pieces.push(GAPS[gap]);
    pieces.push(piece);
    gap = 0;
  };
  const addText = (text, style) => {
    for (const [at, word] of text.split(SPACES[style.whiteSpaceCollapse]).entries()) {
      if (at) widen(1);
      add(word);
    }
  };
  const visit = one => {
    const style = getComputedStyle(one), visible = style.visibility === 'visible';
    if (one.matches(`input, textarea, select, ${masked}`)) {
      if (one === root || (withFields && visible && !one.matches('[type=submit], [type=button]'))) add(valueOf(one));
      return;
    }
    if (one.matches('br')) return add('\n');
    if (visible && one.matches('img, svg, [role=img]')) pictures.push(one.ariaLabel || one.alt);
    const around = /^(inline|contents|ruby|table-cell)/.test(style.display) ? 0 : one.matches('p') ? 3 : 2;
    widen(around);
    if (visible && one.matches('sup')) add('^');
    for (const child of childrenOf(one, style)) {
      if (child instanceof Text && visible) addText(child.data, style);
      else if (child instanceof Element && isShown(child)) visit(child);
    }
    if (one !== root && style.display === 'table-cell' && one.nextElementSibling) add('\t');
    widen(around);
  };
  visit(root);
  return pieces.join('') || pictures.filter(Boolean).join(' ');
};"""
_GRID = """
const grid = [], native = table instanceof HTMLTableElement;
const rows = native ? table.rows : table.querySelectorAll('[role=row], tr');
const shown = [...rows].filter(row => isShown(row) && !row.parentElement.matches('tfoot'));
const hasHead = shown.some(row => row.parentElement.matches('thead'));
const isHead = row => hasHead ? row.parentElement.matches('thead') : !row.querySelector('td, [role$=cell]');
const body = [...shown.map(isHead), false].indexOf(false);
let size = 0;
for (const [y, row] of shown.entries()) {
  const cells = native ? row.cells : row.querySelectorAll('td, th, [role$=cell], [role$=header]');
  let x = 0;
  for (const cell of [...cells].filter(isShown)) {
    while (grid[y]?.[x] !== undefined) x++;
    const across = Number(cell.colSpan ?? cell.ariaColSpan) || 1;
    const down = Number(cell.rowSpan ?? cell.ariaRowSpan ?? 1) || Infinity;  // 0 is to the end of its group of rows
    const text = textOf(cell, y >= body).trim();
    for (let dy = 0; dy < down && shown[y + dy]?.parentElement === row.parentElement; dy++) {
      if ((size += across) > most) return null;
      for (let dx = 0; dx < across; dx++) (grid[y + dy] ??= [])[x + dx] = text;
    }
  }
}
return [body, shown.map((_, y) => Array.from(grid[y] ?? [], text => text ?? ''))];"""


async def text(element: Locator) -> str:
    script = f"(one, [masked, mask]) => {{ {_TEXT} return textOf(one, false); }}"
    return str(await element.evaluate(script, [MASKED, tree.MASK]))


async def rows(table: Locator) -> list[dict[str, str]]:
    """A cell that spans rows or columns counts in each. Columns with no head, or the same one, are numbered."""
    script = f"(table, [masked, mask, most]) => {{ {_TEXT} {_GRID} }}"
    found: tuple[int, list[list[str]]] | None = await table.evaluate(script, [MASKED, tree.MASK, MAX_CELLS])
    if found is None:
        raise NotDone(f"The table has more than {MAX_CELLS:,} cells.")
    body, grid = found
    if not grid:
        raise NotDone('That has no rows. Name a table, as in table "Orders" or table #2.')
    heads: dict[str, None] = {}
    for column in range(max(map(len, grid))):
        words = dict.fromkeys(cells[column] for cells in grid[:body] if column < len(cells))
        head = tree.tidy(" ".join(words))
        while not head or head in heads:
            head = f"{head} {column + 1}".strip()
        heads[head] = None
    return [dict(zip(heads, cells + [""] * len(heads), strict=False)) for cells in grid[body:] if cells]
