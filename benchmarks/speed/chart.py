"""Bars as SVG: one panel for each measure, side by side."""

_LABELS, _PANEL, _BAR, _ROW = 130, 230, 170, 26
_INK, _TEAL, _GREY, _PAPER = "#1A2230", "#0F7A6C", "#9AA5AE", "#F4F7F6"


def bars(panels: dict[str, dict[str, float]]) -> str:
    names = list(next(iter(panels.values())))
    width, height = _LABELS + _PANEL * len(panels), _ROW * (len(names) + 2)
    parts = [f'<rect width="{width}" height="{height}" fill="{_PAPER}"/>']
    parts += (_text(12, row, name) for row, name in enumerate(names, start=2))
    for column, (title, values) in enumerate(panels.items()):
        left = _LABELS + _PANEL * column
        parts.append(_text(left, 1, f'<tspan font-weight="bold">{title}</tspan>'))
        for row, (name, value) in enumerate(values.items(), start=2):
            length = round(_BAR * value / max(values.values()))
            colour, top = _TEAL if name.startswith("Handrail") else _GREY, row * _ROW - 14
            parts.append(
                f'<rect x="{left}" y="{top}" width="{length}" height="18" fill="{colour}"/>'
            )
            parts.append(_text(left + length + 6, row, f"{value:.3g}"))
    style = f'font-family="sans-serif" font-size="13" fill="{_INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])


def _text(left: int, row: int, text: str) -> str:
    return f'<text x="{left}" y="{row * _ROW}">{text}</text>'
