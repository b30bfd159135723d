"""The README's chart: one bar for each ratio, on a logarithmic scale."""

import math
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 720, 210, 60, 58, 22
TICKS = (1, 2, 5, 10, 20, 50, 100, 200)


def draw(ratios: dict[str, float]) -> str:
    bottom = TOP + ROW * len(ratios)
    widest = math.log(max(*ratios.values(), TICKS[-1]))

    def place(ratio: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio) / widest, 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 14}" font-family="sans-serif"'
        ' font-size="13" fill="#1c2128"><rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="22" font-weight="bold">Times better than tuned HTCondor, on the same two cores</text>',
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick)} {TOP - 6}V{bottom}" stroke="#dde1e6"/>')
        parts.append(f'<text x="{place(tick)}" y="{TOP - 12}" text-anchor="middle" fill="#59636e">{tick}x</text>')
    for row, (label, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        middle, end = TOP + ROW * row + ROW // 2, place(ratio)
        parts.append(f'<text x="{LEFT - 10}" y="{middle + 4}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<path d="M{LEFT} {middle}H{end}" stroke="#2f74d0" stroke-width="14"/>')
        parts.append(f'<text x="{max(end, LEFT) + 6}" y="{middle + 4}">{ratio:.{1 if ratio < 10 else 0}f}x</text>')
    return "\n".join([*parts, "</svg>\n"])
