"""A search's result as HTML, for notebooks. All of the caller's text is escaped."""

from html import escape
from typing import Any

_MAX_CLUSTERS = 30
_CELL_STYLE = 'style="text-align: left"'


def format_html(summary: str, table: dict[str, Any]) -> str:
    """Return the warnings, the head of the summary, the cluster table and the rest."""
    lines = summary.splitlines()
    warnings = [line for line in lines if line.startswith("Warning:")]
    lines = [line for line in lines if line not in warnings]
    details_start = next(
        index
        for index, line in enumerate(lines)
        if line.startswith(("Columns:", "Searched:"))
    )
    parts = [f"<p><strong>{escape(line)}</strong></p>" for line in warnings]
    parts.append(f"<pre>{escape('\n'.join(lines[:details_start]))}</pre>")
    parts.append(_format_table(table))
    parts.append(
        "<details><summary>Columns and candidates</summary>"
        f"<pre>{escape('\n'.join(lines[details_start:]))}</pre></details>"
    )
    return f"<div>{''.join(parts)}</div>"


def _format_table(table: dict[str, Any]) -> str:
    columns = ("cluster", "size", "description")
    rows = list(zip(*(table[column] for column in columns), strict=True))
    largest = sorted(rows, key=lambda row: -row[1])[:_MAX_CLUSTERS]
    header = "".join(f"<th {_CELL_STYLE}>{column}</th>" for column in columns)
    body = [
        "".join(f"<td {_CELL_STYLE}>{escape(str(cell))}</td>" for cell in row)
        for row in largest
    ]
    text = "".join(f"<tr>{cells}</tr>" for cells in [header, *body])
    if len(rows) > len(largest):
        caption = f"The {len(largest)} largest of {len(rows)} clusters"
        text = f"<caption>{caption}</caption>{text}"
    return f"<table>{text}</table>"
