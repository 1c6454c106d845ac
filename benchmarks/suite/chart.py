"""One chart: the best peer's figure over Langur's, on a log scale, so that a win and a loss look alike."""

from collections.abc import Mapping
from html import escape
from math import ceil, floor, log2

WIDTH, LEFT, RIGHT, LINE = 820, 370, 750, 22
INK, AHEAD, BEHIND = "#1f2328", "#1f6feb", "#bc4c00"


def draw(groups: Mapping[str, Mapping[str, float]]) -> str:
    powers = [log2(ratio) for bars in groups.values() for ratio in bars.values()]
    low, high = floor(min(-1, *powers) - 0.6), ceil(max(1, *powers))

    def x(power: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (power - low) / (high - low), 1)

    def text(left: float, y: float, words: str, more: str = "") -> str:
        return f'<text x="{left}" y="{y}" {more}>{escape(words)}</text>'

    end, bold = 'text-anchor="end"', 'font-weight="600"'
    title = "The best peer's figure over Langur's"
    marks = [text(16, 26, title, f'{bold} font-size="16"')]
    marks += [text(x(0) - 8, 50, "← peer wins", end), text(x(0) + 8, 50, "Langur wins →")]
    y = 50
    for heading, bars in groups.items():
        marks.append(text(16, y := y + LINE + 8, heading, bold))
        for label, ratio in bars.items():
            y += LINE
            start, stop = sorted([x(0), x(log2(ratio))])
            size = f'width="{max(stop - start, 1):.1f}" height="14"'
            marks.append(f'<rect x="{start}" y="{y - 12}" {size} fill="{AHEAD if ratio >= 1 else BEHIND}"/>')
            value = text(stop + 6, y, f"{ratio:.2f}x") if ratio >= 1 else text(start - 6, y, f"{ratio:.2f}x", end)
            marks += [text(28, y, label), value]
    grid = []
    for power in range(low, high + 1):
        grid.append(f'<path d="M{x(power)} 58V{y + 10}" stroke="{"#e6e9ed" if power else INK}"/>')
        grid.append(text(x(power), y + 28, f"{2**power}x" if power >= 0 else f"1/{2**-power}", 'text-anchor="middle"'))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 42}" role="img" fill="{INK}" '
        f'font-family="system-ui, sans-serif" font-size="13"><title>{title}</title>'
        f'<rect width="{WIDTH}" height="{y + 42}" fill="#fff"/>'
    )
    return "\n".join([head, *grid, *marks, "</svg>\n"])
