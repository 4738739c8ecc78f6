"""Has a JVM log how much of its heap is live, and reads that back."""

import re
from pathlib import Path


def exact_collections(trace):
    """JVM flags for a heap that compacts fully and logs its size beside the trace."""
    heap = ["-XX:+UseSerialGC", "-XX:MarkSweepDeadRatio=0", "-Xms1g", "-Xmx1g", "-Xmn768m"]
    return [*heap, f"-Xlog:gc+heap:file={trace}.log"]


def live_bytes_by_collection(trace):
    """A full collection leaves all that lives in the old generation."""
    log = Path(f"{trace}.log").read_text()
    full = re.findall(r"GC\((\d+)\) DefNew: \S+->0K.*\n.*Tenured: \S+->(\d+)K", log)
    return {int(number): int(kibibytes) << 10 for number, kibibytes in full}
