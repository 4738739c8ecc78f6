"""How long a program stands still when its recording starts."""

from pathlib import Path
from statistics import median

from .environment import RECORD, compile_java, output_of
from .tables import print_table

MILLIONS_OF_OBJECTS = (1, 10)


def print_start_pauses(java: Path, repeats: int, scratch: Path) -> None:
    compile_java("StartPause", scratch)
    command = [RECORD, "--force", "--start-at=StartPause.begin", "--", str(java), "StartPause"]
    rows = []
    for millions in MILLIONS_OF_OBJECTS:
        outputs = (output_of(*command, str(millions * 10**6), cwd=scratch) for _ in range(repeats))
        seconds = median(map(float, outputs))
        rows.append(
            {
                "million live objects": str(millions),
                "pause s": f"{seconds:.2f}",
                "s a million": f"{seconds / millions:.2f}",
            }
        )
    print_table(f"Starting late, medians: {java}", rows, text_columns=0)
