"""Prints tables as Markdown, which reads well on a terminal and can be pasted into the docs."""

from collections.abc import Mapping, Sequence

from .measure import Cost

MIB = 2**20

Row = Mapping[str, str]


def cost_cells(cost: Cost) -> dict[str, str]:
    return {
        "wall s": f"{cost.wall_seconds:.2f}",
        "CPU s": f"{cost.cpu_seconds:.2f}",
        "peak MiB": f"{cost.peak_bytes / MIB:.0f}",
    }


def print_table(title: str, rows: Sequence[Row], text_columns: int = 2) -> None:
    """A row may lack columns. Those after the first `text_columns` are aligned as numbers."""
    if not rows:
        return
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = []
    for index, name in enumerate(names):
        cells = [name, *(row.get(name, "") for row in rows)]
        width = max(2, *map(len, cells))
        is_text = index < text_columns
        cells.insert(1, "-" * (width - 1) + ("-" if is_text else ":"))
        columns.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
    print(f"\n{title}\n")
    for line in zip(*columns, strict=True):
        print("|", " | ".join(line), "|", flush=True)
