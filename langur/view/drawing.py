"""A still picture in SVG. It has no script, and follows the reader's light or dark setting."""

from html import escape

from langur.graph import CognitionGraph
from langur.view.assets import asset
from langur.view.cards import face
from langur.view.geometry import Box, Picture
from langur.view.items import SceneItem
from langur.view.labels import clip
from langur.view.scene import Scene

MARGIN = 32


def svg(graph: CognitionGraph) -> str:
    """Return the graph as the viewer first shows it, as one SVG document.

    Args:
        graph: An agent's `graph`.
    """
    picture = Picture(scene := Scene(graph))
    width, height = round(picture.width) + 2 * MARGIN, round(picture.height) + 2 * MARGIN
    edges = (f'<path class="edge {kind}{" tip" if tip else ""}" d="{path}"/>' for path, kind, tip in picture.edges)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="langur" role="img" width="{width}" height="{height}"'
            f' viewBox="{-MARGIN} {-MARGIN} {width} {height}">',
            f"<title>{escape(clip(scene.title, 200))}</title>",
            f"<style>{asset('graph.css')}</style>",
            asset("symbols.svg"),
            f'<rect class="ground" x="{-MARGIN}" y="{-MARGIN}" width="{width}" height="{height}" rx="12"/>',
            *(_card(scene, box.item, box) for box in picture.boxes if box.item),
            *edges,
            *(_marks(box.item, box) for box in picture.boxes if box.item and box.item.mark_list),
            "</svg>\n",
        ]
    )


def _card(scene: Scene, item: SceneItem, box: Box) -> str:
    card, width = face(scene, item), round(box.width, 1)
    classes = f"node {item.kind} is-{item.state} as-{card['icon']} {card.get('effect', '')}"
    if box.inside:
        classes += " open"
    parts = [
        f'<g class="{classes}" transform="translate({box.x - box.width / 2:.1f} {box.y:.1f})">',
        f"<title>{escape(clip(item.label, 300))}</title>",
        f'<rect class="card" width="{width}" height="{box.height:.1f}"/>',
        f'<use class="tile" href="#tile-{card["icon"]}" x="11" y="11"/>',
        f'<text class="title" x="51" y="{22 if card["detail"] else 31}">{escape(card["title"])}</text>',
        f'<text class="detail" x="51" y="39">{escape(card["detail"])}</text>',
        f'<text class="figures" x="{width - 12}" y="39">{escape(card["figures"])}</text>',
        f'<use class="state" href="#state-{item.state}" x="{width - 27}" y="10"/>',
    ]
    left = 51.0
    for state, number in card.get("tally", {}).items():
        share = (width - 63) * number / len(item.runs)
        parts.append(f'<rect class="tally is-{state}" x="{left:.1f}" y="45" width="{max(share, 2):.1f}" height="2"/>')
        left += share
    return "".join(parts) + "</g>"


def _marks(item: SceneItem, box: Box) -> str:
    parts, right = [], box.x + box.width / 2 - 10
    for mark in reversed(item.mark_list):
        width = len(mark) * 6 + 12
        right -= width
        parts.append(
            f'<g class="mark {mark.replace(" ", "-")}" transform="translate({right:.1f} {box.y - 9:.1f})">'
            f'<rect width="{width}" height="15" rx="7.5"/><text x="{width / 2}" y="11">{mark}</text></g>'
        )
        right -= 4
    return "".join(parts)
