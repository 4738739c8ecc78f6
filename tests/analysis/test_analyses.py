"""Each analysis gives the answer that programs/Lives.java or Server.java was built to have."""

import csv

import pytest
from project import BIN, BUILD, ask, output_of, run

ROUNDS, RING, CHAIN = 1000, 100, 50
SMALL = 16  # The size of an object with at most one field.
MIB = 1 << 20


def by(key, rows):
    return {row[key]: row for row in rows}


def only(rows):
    assert len(rows) == 1, rows
    return rows[0]


def failure(*arguments):
    done = run(BIN / "qtr-replay", *arguments)
    assert done.stdout == ""
    return done.returncode, done.stderr


def test_types_counts_peaks_and_survivors(lives):
    types = by("type", ask("types", lives, "--type", "Lives$*"))
    figures = {
        name: (row["objects"], row["bytes"], row["peak_live_bytes"], row["survivors"])
        for name, row in types.items()
    }
    assert figures["Lives$Temporary"] == (ROUNDS, ROUNDS * SMALL, SMALL, 0)
    assert figures["Lives$Kept"] == (ROUNDS, ROUNDS * SMALL, ROUNDS * SMALL, ROUNDS)
    assert figures["Lives$Twin"] == (2 * ROUNDS, 2 * ROUNDS * SMALL, 2 * SMALL, 0)
    assert figures["Lives$Ringed"] == (10 * ROUNDS, 10 * ROUNDS * SMALL, (RING + 1) * SMALL, 0)
    assert types["Lives$Temporary"]["life_p99"] == 0
    assert types["Lives$Ringed"]["life_p50"] == pytest.approx(RING * SMALL, rel=1 / 16)
    assert types["Lives$Ringed"]["histogram"].index("█") == 3  # From 512 to 4095.


@pytest.mark.parametrize("command", ["sites", "types"])
def test_rows_add_up_to_the_summary(lives, command):
    rows = ask(command, lives)
    summary = ask("summary", lives)
    assert sum(row["objects"] for row in rows) == summary["objects"]
    assert sum(row["bytes"] for row in rows) == summary["bytes"]
    assert rows[0]["type"] == "long[]"


def test_a_text_table_is_short_and_says_so(lives):
    done = run(BIN / "qtr-replay", "sites", lives)
    assert "Lives.makeOwner" in done.stdout
    assert len(done.stdout.splitlines()) < 40
    assert "--top 0" in done.stderr


def test_sites_know_what_outlives_its_frame(lives_in_detail):
    sites = by("type", ask("sites", lives_in_detail, "--type", "Lives$*"))
    assert sites["Lives$Temporary"]["site"].startswith("Lives.useTemporary:")
    assert sites["Lives$Temporary"]["escaping"] == 0
    assert sites["Lives$Returned"]["escaping"] == 100
    assert sites["Lives$Twin"]["escaping"] == 100


def test_sites_in_the_jdk_are_split_by_caller(lives_in_detail):
    chosen = ["--site", "java.util.Arrays.copyOf*", "--type", "short[]"]
    rows = ask("sites", lives_in_detail, *chosen)
    assert {row["caller"]: row["objects"] for row in rows} == {
        "Lives.copyOnce": ROUNDS,
        "Lives.copyTwice": 2 * ROUNDS,
    }
    assert only(ask("sites", lives_in_detail, *chosen, "--merge-callers"))["objects"] == 3 * ROUNDS


def test_survival_steps_down_at_the_rings_length(lives):
    curve = by("age", ask("survival", lives, "--type", "Lives$Ringed"))
    # The last round is cut short: its objects live for 0 to 99 allocations.
    assert curve[1024]["surviving_objects"] == pytest.approx(100 - 100 * 64 / (10 * ROUNDS))
    assert curve[2048]["objects"] == 10 * ROUNDS - 64
    assert curve[2048]["surviving_bytes"] == 0


@pytest.mark.parametrize("clock", ["bytes", "events", "ticks", "time"])
def test_timeline_shows_what_is_kept_growing(lives_in_detail, clock):
    rows = ask("timeline", lives_in_detail, "--type", "Lives$Kept", "--clock", clock)
    live = [row["live_objects"] for row in rows]
    assert live == sorted(live)
    assert (live[0], live[-1], rows[-1]["live_bytes"]) == (0, ROUNDS, ROUNDS * SMALL)


def test_timeline_agrees_with_the_objects(lives):
    objects = ask("objects", lives)
    whole = ask("timeline", lives, "--clock", "events", "--points", 20)
    assert len(whole) == 20
    parts = ask(
        "timeline", lives, "--clock", "events", "--points", 20, "--by", "package", "--top", 2
    )
    assert len(by("package", parts)) == 3
    for row in whole:
        at = row["position"]
        live = [o for o in objects if o["birth"] <= at and (o["death"] is None or o["death"] > at)]
        assert row["live_bytes"] == sum(o["size"] for o in live)
        assert row["live_bytes"] == sum(p["live_bytes"] for p in parts if p["position"] == at)


def test_heap_at_the_peak_has_the_owner_and_what_it_alone_retains(lives):
    types = by("type", ask("heap", lives, "--type", "Lives$*"))
    owner = types["Lives$Owner"]
    assert owner["retained_objects"] == 1 + CHAIN + 1
    assert owner["retained_bytes"] == owner["size"] + CHAIN * SMALL + 4 * MIB
    assert owner["held_by"] == "static Lives.owner"
    assert types["Lives$Common"]["dominator"] == owner["dominator"]

    links = only(ask("heap", lives, "--by", "type", "--type", "Lives$Link"))
    assert (links["objects"], links["retained_bytes"]) == (CHAIN, CHAIN * SMALL)
    everything = only(ask("heap", lives, "--by", "all"))
    assert everything["bytes"] == ask("summary", lives)["peak_live_bytes"]


def test_heap_at_the_end_has_only_survivors(lives):
    rows = ask("heap", lives, "--at", "end", "--by", "type", "--type", "Lives$*")
    assert {row["type"]: row["objects"] for row in rows} == {
        "Lives$Kept": ROUNDS,
        "Lives$Ringed[]": 1,
    }


def test_why_gives_the_path_and_the_fatal_store(lives_in_detail):
    first, *_, last = sorted(
        ask("objects", lives_in_detail, "--type", "Lives$Link"), key=lambda link: link["birth"]
    )
    steps = ask("why", lives_in_detail, first["id"])
    assert steps[0]["step"] == "root"
    assert [step["how"] for step in steps[-4:]] == [
        "static Lives.owner",
        "Lives$Owner.chain",
        f"Lives$Link.next ({CHAIN - 1} times)",
        f"with Lives$Link {last['id']}: Lives$Owner.chain was overwritten"
        " in Lives.dropOwner (thread main)",
    ]
    assert (steps[-1]["step"], steps[-1]["event"]) == ("died", first["death"])

    early = ask("why", lives_in_detail, first["id"], "--at", first["birth"])
    assert early[0]["how"] == "frame root"
    status, error = failure("why", lives_in_detail, first["id"], "--at", "end")
    assert status == 1 and f"dies at event {first['death']}" in error
    assert "no object 5" in failure("why", lives_in_detail, 5 * 10**15)[1]


def test_leaks_finds_both_leaks_and_their_holders(record):
    trace = record("Server", "leak")
    leaks = ask("leaks", trace)
    assert leaks[0]["site"].startswith("Server$Listener.<init>:")
    assert leaks[0]["path"].startswith("static Server.listeners > HashMap.table[] > ")
    assert leaks[0]["path"].endswith("HashMap$Node.value > Server$Listener.state")
    assert ask("why", trace, leaks[0]["example"])[-1]["step"] == "outlived"
    receipts = by("type", leaks)["Server$Receipt"]
    assert receipts["path"] == "frame root Server$Receipt > Server$Receipt.previous"
    assert leaks[0]["holder"] == "Server.listeners{value}"
    assert len(leaks) == 2


def test_tables_caches_and_batches_are_not_leaks(record, lives):
    assert ask("leaks", record("Server")) == []
    assert ask("leaks", lives) == []


def test_leaks_judges_only_the_stretch_asked_for(record):
    leaks = ask("leaks", record("Server"), "--until", "3MiB")
    assert leaks[0]["path"].startswith("static Server.startUpTable")


def test_drag_counts_from_the_last_use(lives_in_detail):
    rows = by("type", ask("drag", lives_in_detail, "--type", "Lives$Idle", "--type", "Lives$Busy"))
    # Loading Busy's class allocates a little too.
    assert rows["Lives$Idle"]["mean_drag"] == pytest.approx(MIB, rel=0.02)
    assert rows["Lives$Idle"]["drag"] == SMALL * rows["Lives$Idle"]["mean_drag"]
    assert "Lives$Busy" not in rows


def test_clusters_name_key_cause_and_place(lives_in_detail):
    rows = by("type", ask("clusters", lives_in_detail, "--type", "Lives$*"))
    columns = ["clusters", "objects", "cause", "cyclic", "field", "death_site"]
    found = {name: [row[column] for column in columns] for name, row in rows.items()}
    assert found["Lives$Twin"] == [
        ROUNDS,
        2 * ROUNDS,
        "static",
        True,
        "Lives.twins",
        "Lives.dropTwins",
    ]
    assert found["Lives$Link"] == [1, CHAIN, "field", False, "Lives$Owner.chain", "Lives.dropOwner"]
    assert found["Lives$Temporary"] == [ROUNDS, ROUNDS, "frame", False, None, "Lives.useTemporary"]
    assert found["Lives$Ringed"][2:5] == ["element", False, "Lives$Ringed[]"]
    assert found[None][1:3] == [ROUNDS + 1, "end"]

    each = ask("clusters", lives_in_detail, "--type", "Lives$*", "--each", "--min-objects", 3)
    assert only([row for row in each if row["type"] == "Lives$Link"])["objects"] == CHAIN


def test_stability_classifies_fields(lives):
    rows = ask("stability", lives, "--type", "Lives$Slots")
    assert {
        r["field"]: (r["stability"], r["targets"], r["overwritten"], r["shared"]) for r in rows
    } == {
        "Lives$Slots.stable": ("stable", 1, 0, 0),
        "Lives$Slots.serial": ("serial", 10, 9, 0),
        "Lives$Slots.unstable": ("unstable", 10, 9, 10),
    }
    assert by("field", ask("stability", lives))["Lives.twins"]["cleared"] == ROUNDS


def test_calls_place_births_and_deaths(lives_in_detail):
    rows = ask("calls", lives_in_detail, "--type", "Lives$Returned", "--type", "Lives$Twin")
    nodes = by("method", rows)
    flows = {name: (row["born_objects"], row["died_objects"]) for name, row in nodes.items()}
    assert flows["Lives.makeReturned"] == (ROUNDS, 0)
    assert flows["Lives.useReturned"] == (0, ROUNDS)
    assert flows["Lives.makeTwins"] == (2 * ROUNDS, 0)
    assert flows["Lives.dropTwins"] == (0, 2 * ROUNDS)
    assert nodes["Lives.makeReturned"]["parent"] == nodes["Lives.useReturned"]["id"]
    assert nodes["Lives.makeReturned"]["calls"] == ROUNDS
    assert nodes["Lives.main"]["total_born_bytes"] == 3 * ROUNDS * SMALL


def test_simulated_mark_sweep_agrees_with_the_objects(lives):
    heap = ask("summary", lives)["peak_live_bytes"] + 100_000
    objects = sorted(ask("objects", lives), key=lambda o: o["birth"])
    used = collections = marked = 0
    for born in objects:
        if used + born["size"] > heap:
            now = born["birth"]
            live = (o for o in objects if o["birth"] < now <= (o["death"] or now))
            used = sum(o["size"] for o in live)
            collections += 1
            marked += used
        used += born["size"]
    assert collections >= 2

    sizes = ["--heap", f"{heap}B", "--heap", f"{2 * heap}B", "--heap", "1MiB"]
    rows = {(r["collector"], r["heap_bytes"]): r for r in ask("simulate", lives, *sizes)}
    sweep, copy = rows["mark-sweep", heap], rows["semispace", 2 * heap]
    assert (sweep["full_collections"], sweep["marked_bytes"]) == (collections, marked)
    assert (copy["full_collections"], copy["copied_bytes"]) == (collections, marked)
    assert not sweep["out_of_memory"] and rows["mark-sweep", MIB]["out_of_memory"]


def test_simulated_nursery_remembers_stores_into_the_old_ring(lives):
    rows = ask("simulate", lives, "--collector", "generational", "--nursery", "16KiB")
    assert rows[0]["remembered_stores"] >= 10 * ROUNDS
    assert rows[0]["promoted_bytes"] >= ROUNDS * SMALL
    assert [row["full_collections"] == 0 for row in rows] == [False] * (len(rows) - 1) + [True]


def test_diff_shows_only_the_extra_temporaries(record, lives):
    change = only(ask("diff", lives, record("Lives", "extra"), "--type", "Lives$*"))
    assert change["site"].startswith("Lives.useTemporary:")
    assert (change["objects"], change["objects_change"]) == (2 * ROUNDS, ROUNDS)
    assert (change["bytes_change"], change["peak_live_bytes_change"]) == (ROUNDS * SMALL, 0)
    assert ask("diff", lives, lives, "--by", "method") == []


@pytest.mark.parametrize(
    ("arguments", "detail"),
    [(["drag"], "uses"), (["sites", "--clock", "ticks"], "calls")],
)
def test_too_little_detail_names_the_remedy(lives, arguments, detail):
    status, error = failure(arguments[0], lives, *arguments[1:])
    assert status == 1
    assert f"--detail {detail}" in error


def test_a_collector_of_ones_own_plugs_in(record):
    lines = output_of(BUILD / "examples/pretenuring", record("Server", "leak")).splitlines()
    plain, pretenuring = csv.DictReader(lines)
    assert int(plain["copied_bytes"]) > 10 * MIB
    assert int(pretenuring["copied_bytes"]) < int(plain["copied_bytes"]) / 2
