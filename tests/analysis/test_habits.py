"""`leaks`, with no options, on short programs with common leaks and on their healthy variants."""

import re
from pathlib import Path

import pytest
from project import DEFAULT_JDK, ask, output_of
from recorder.recording import java, jdks, record

SOURCE = Path(__file__).parent / "programs/Habits.java"

# The holders of each program, in which `*` is any text.
HOLDERS = {
    "Backlog": ["(LinkedBlockingQueue from Habits$Backlog.run:*)[] in *thread main*"],
    "Batches": ["Habits$Batches.failed[]"],
    "Beside": ["Habits$Beside.seen{key}"],
    "Borrowed": ["Habits$Borrowed.busy{key}"],
    "Concat": ["Habits$Concat.history"],
    "Cycles": ["Habits$Cycles.segments[]"],
    "Evicted": ["Habits$Evicted.byOwner{value}"],
    "Fatal": ["(ArrayList from Habits$Fatal.run:*)[] in *thread main*"],
    "Futures": ["Habits$Futures.shutdown.stack"],
    "Halves": ["Habits$Halves.pending[]"],
    "Handlers": ["Habits$Handlers.LOG.config.handlers[]"],
    "Hooks": ["ApplicationShutdownHooks.hooks[]"],
    "Index": ["Habits$Index.queries[]"],
    "Interned": ["Habits$Interned.words*"],
    "Keys": ["Habits$Keys.prices{*}"],
    "Late": ["Habits$Late.unsent[]"],
    "Lazy": ["Habits$Lazy.first"],
    "Listeners": ["Habits$Listeners.subscribers[]"],
    "Lists": ["Habits$Lists.latencies{value}[]"],
    "Loaders": ["Habits$Loaders.names{key}", "Module$ReflectionData.exports.map{*}"],
    "Locals": ["Habits$Locals.context.get() in thread main, one of * ThreadLocals"],
    "Outer": ["Habits$Outer.latest"],
    "Pair": ["Habits$Pair.images[]", "Habits$Pair.times*"],
    "Parsed": ["Habits$Parsed.asked[]"],
    "Pools": ["running threads, such as thread pool-*"],
    "Rare": ["Habits$Rare.dumps[]"],
    "Report": ["Habits$Report.served[]"],
    "Retries": ["Habits$Retries.due[]"],
    "Reused": ["Habits$Reused.reply"],
    "Serial": ["(ObjectOutputStream from Habits$Serial.run:*).handles.objs[] in *thread main*"],
    "Sessions": ["Habits$Sessions.byId{value}"],
    "Skips": ["Habits$Skips.orders{value}"],
    "Slots": ["Habits$Slots.elements[]"],
    "Sorted": ["Habits$Sorted.series{value}"],
    "Stages": ["Habits$Stages.rows[]"],
    "Summary": ["Habits$Summary.calls[]"],
    "Tenants": ["(Habits$Tenants[] from Habits$Tenants.run:*)[] in *thread main*"],
    "Threads": ["running threads, as in *thread reader-*"],
    "Timeouts": ["(ScheduledThreadPoolExecutor from Habits$Timeouts.run:*).workQueue[] in *"],
    "Timers": ["(TimerThread from Habits$Timers.run:*).queue[] in thread heartbeats"],
    "Trie": ["Habits$Trie.children*"],
    "Undo": ["(ArrayDeque from Habits$Undo.run:*)[] in *thread main*"],
    "Uploads": ["DeleteOnExitHook.files{key}"],
    "Versions": ["Habits$Versions.current"],
    "Warm": ["Habits$Warm.errors[]"],
    "Weak": ["Habits$Weak.notes{value}"],
    "Window": ["Habits$Window.byDay{value}*"],
    "Workers": ["Habits$Workers.TAGS.get()[] in thread pool-* and 3 more"],
    "Wrapped": ["Habits$Wrapped.roles"],
}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits")
    # Without the names of variables, a holder reads the same whether or not a snapshot sees it.
    output_of(DEFAULT_JDK / "bin/javac", "-d", folder, SOURCE)
    return folder


def check(classes, folder, program, holders, jdk=DEFAULT_JDK):
    def leaks(*arguments):
        trace = folder / f"{len(arguments)}.qtr"
        flags = ["-Xmx48m", "-XX:TieredStopAtLevel=1", "-cp", classes]
        done = record(trace, java(jdk), *flags, "Habits", program, *arguments)
        assert done.returncode == 0, done.stderr
        return ask("leaks", trace)

    rows = leaks("leak")
    found = [row["holder"] for row in rows]
    assert len(found) == len(holders), found
    for name, pattern in zip(found, holders, strict=True):
        assert re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), name)
    assert rows[0]["line"].startswith("Habits")
    line = int(rows[0]["line"].split(":")[1])
    assert SOURCE.read_text().splitlines()[line - 1].endswith(f"// {program}")
    assert leaks() == []


@pytest.mark.parametrize("program", HOLDERS)
def test_the_leak_is_found_and_its_fix_has_no_row(classes, tmp_path, program):
    check(classes, tmp_path, program, HOLDERS[program])


@pytest.mark.parametrize("jdk", jdks(since=21, quick=[21]))
def test_virtual_threads_that_never_end_are_one_holder(classes, tmp_path, jdk):
    holder = "running threads, as in *virtual thread #*"
    check(classes, tmp_path, "Virtual", [holder], jdk)
