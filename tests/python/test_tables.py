"""Tables of functions in text, and folders of them."""

import cProfile
import csv
import gzip
import html
import io
import profile
import pstats
import sys
import time
from pathlib import Path

import pytest
from support import CORPUS, at, cli, needs_corpus, report, rows, write
from test_pstats import captured, check, dumped, fib, top, workload

ROUNDED = 5.1e-4  # print_stats has three decimals.
HEADER = ["ncalls", "tottime", "percall", "cumtime", "percall", "filename:lineno(function)"]
TABLE = [
    HEADER,
    ["294000/49000", "0.7505", "1.532e-05", "7.852", "0.0001602", "module.py:351(__call__)"],
    ["1", "2.654", "2.654", "1028.69", "1028.69", r"C:\my jobs\é, x.py:53(solve)"],
    ["1000", "2.383e-05", "2.383e-08", "5.279", "0.005279", "~:0(<method 'a' of 'b' objects>)"],
]
FIGURES = {
    ("module.py", 351, "__call__"): (49000, 294000, 0.7505, 7.852, {}),
    (r"C:\my jobs\é, x.py", 53, "solve"): (1, 1, 2.654, 1028.69, {}),
    ("~", 0, "<method 'a' of 'b' objects>"): (1000, 1000, 2.383e-05, 5.279, {}),
}


def saved(text, encoding="utf-8"):
    Path("table").write_bytes(text.encode(encoding))
    return "table"


def joined(separator, table=TABLE, edge=""):
    return "".join(edge + separator.join(row) + edge + "\n" for row in table)


def as_csv(table=TABLE, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(table)
    return out.getvalue()


def respelled(*changes):
    """The table with (old, new) replaced in its numbers."""
    table = [list(row) for row in TABLE]
    for row in table[1:]:
        for old, new in changes:
            row[:5] = [cell.replace(old, new) for cell in row[:5]]
    return table


def printed(stats, *restrictions, order="cumtime", method="print_stats"):
    out = io.StringIO()
    getattr(pstats.Stats(dumped(stats), stream=out).sort_stats(order), method)(*restrictions)
    return out.getvalue()


def warnings(path, *args):
    return " ".join(report("top", *args, folder=path)["warnings"])


SPELLINGS = {
    "pipes": joined(" | "),
    "tabs": joined("\t"),
    "spaces": joined("   "),
    "spaces from a web page": joined("  ").replace(" ", "\xa0"),
    "markdown": joined(" | ", [[f"**{h}**" for h in HEADER], ["--:"] * 6, *TABLE[1:]], "|"),
    "markdown code": joined("|", [[*row[:5], f"`{row[5]}`"] for row in TABLE], "|"),
    "markdown bold": joined("|", [[f"**{cell}**" for cell in row] for row in TABLE], "|"),
    "markdown bold code": joined("|", [[f"**`{cell}`**" for cell in row] for row in TABLE], "|"),
    "markdown escapes": html.escape(joined("|"), quote=False).replace("__", r"\_\_"),
    "remarks": joined("  ", [HEADER] + [[*row, " <-- slow (why)"] for row in TABLE[1:]]),
    "remarks, no header": joined("  ", [[*row, "# slow"] for row in TABLE[1:]]),
    "an index": joined("  ", [HEADER] + [[str(n), *row] for n, row in enumerate(TABLE[1:])]),
    "an index, no header": joined(" ", [[str(n), *row] for n, row in enumerate(TABLE[1:])]),
    "headings in words": as_csv(
        [["calls", "Self time", "", "Total time (s)", "", HEADER[5]], *TABLE[1:]]
    ),
    "an issue": 'It is "slow, 3 | 4:\n```\n' + joined(" | ").rstrip() + "```\n2 ideas, 1, 2?",
    "no header": joined(" | ", TABLE[1:]),
    "no header, tabs": joined("\t", TABLE[1:]),
    "no header, spaces": joined("  ", TABLE[1:]),
    "a header unlike the rows": joined("  ", TABLE[:1]) + joined("\t", TABLE[1:]),
    "a repeated header": joined("\t", [*TABLE[:2], HEADER, *TABLE[2:]]),
    "a prefix": "".join(f"12:00:01 | INFO | {line}\n" for line in joined("  ").splitlines()),
    "colours": joined("\033[0m  \033[1;34m"),
    "csv": as_csv(),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "quoted among pipes": as_csv(quoting=csv.QUOTE_ALL, delimiter="|"),
    "prose like a header": "Look at ncalls, tottime, cumtime\n" + joined("|"),
    "points in counts too": joined(";", respelled(("1000", "1.000"))),
    "padded in quotes": as_csv([[f" {c} " for c in row] for row in TABLE], quoting=csv.QUOTE_ALL),
    "old line ends": as_csv(lineterminator="\r"),
    "a title and blanks": "Profile,,,,,\n\n" + as_csv(lineterminator="\n,,,,,\n\n"),
    "reversed capitals": as_csv([[h.upper() for h in HEADER][::-1]] + [r[::-1] for r in TABLE[1:]]),
    "decimal commas": "sep=;\n" + as_csv(respelled((".", ",")), delimiter=";"),
    "quoted decimal commas": as_csv(respelled((".", ","))),
    "thousands": as_csv(respelled(("000/", ",000/"), ("1028", "1,028"), ("1000", "1,000"))),
    "German": joined(";", respelled((".", ","), ("1028", "1.028"), ("1000", "1.000"))),
    "French": joined(";", respelled((".", ","), ("1028", "1\u202f028"), ("1000", "1 000"))),
    "counts as floats": as_csv(respelled(("1000", "1000.0"))),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_reads_the_same_however_it_is_spelled(spelling):
    check(saved(SPELLINGS[spelling]), FIGURES)
    found = report("top", "--strict", folder="table")
    assert (found["total"], found["warnings"]) == (1028.69, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_encodings(encoding):
    check(saved(as_csv(), encoding), FIGURES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name,self,total\nf,"1,250","2,500"', "line 2: the ',' in '1,250' could mark"),
        ("name;self;total\nf;0,5;0.75\ng;1.250;3", "line 3: the '.' in '1.250' could mark"),
        ("name,self,total\nf,0,5,0,75", "line 2: the row has 5 cells and the header 3"),
        ("name,self,total\nf,#VALUE!,2", "line 2: '#VALUE!' is not a time"),
        ("name,self,total\nf,1,1e99", "line 2: '1e99' is not a time"),
        ("name,count,self,total\nf,Jan-51,1,2", "line 2: 'Jan-51' is not a count"),
        ("name,count,self,total\nf,2.5,1,2", "line 2: '2.5' is not a count"),
        ("func,ncalls,tottime\nf,1,1", "line 1: the table has no cumtime"),
        ("ncalls,tottime,cumtime\n1,1,1", "line 1: the table has no column of functions"),
        (",ncalls,tottime,cumtime\n0,1,1,1", "line 2: the table has no column of functions"),
        (",cc,nc,tt\nf,1,1,1", "line 1: the table has no cumtime"),
        ("name,self,tottime,total\nf,1,1,1", "line 1: two columns have the same meaning"),
        ("title\nname,self,total\n", "line 2: no rows"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(text, message):
    assert f"table: {message}" in cli("top", saved(text), code=2).stderr


def test_a_comma_among_semicolons_is_decimal_and_headings_can_have_units():
    row = rows("top", folder=saved("name;self (ms);total [s]\nf;1,250;2,500"))["f"]
    assert (row["self"], row["total"], row["count"]) == (0.00125, 2.5, None)


@pytest.mark.parametrize(
    "last", ["7,1.5,0.2,1.5,0.2,f.py:1(cu", "7,1.5,0.2,1", "49", "9,9,,9,,Total\n"]
)
def test_a_cut_row_or_a_sum_is_left_out_with_a_warning(last):
    check(saved(as_csv() + last), FIGURES)
    assert "line 5: a row lacks a function or a figure" in warnings("table")
    assert "line 5" in cli("top", "table", "--strict", code=2).stderr


def test_a_last_row_named_total_is_a_sum_only_if_it_adds_up():
    table = "name,self,total\nf,1,1\ng,2,2\nTotal,"
    assert "Total" in rows("top", folder=saved(table + "4,4"))
    assert "Total" not in rows("top", folder=saved(table + "3,3"))
    assert "line 4: a row is the sum of the others" in warnings("table")


def test_print_stats_in_a_log_with_callers_and_callees():
    stats = captured()
    lists = [printed(stats, 5, method=method) for method in ("print_callers", "print_callees")]
    lists[0] += cli("top", dumped(stats)).stdout
    log = "1 2 3 4 5 epochs\n" + lists[0] + printed(stats) + "10 0.5 0.4 loss\n" + lists[1]
    check(saved(log), stats, error=ROUNDED)
    assert not warnings("table")
    assert top("table").keys() == top(dumped(stats)).keys()


@pytest.mark.parametrize("line", ["loss 0.5 (best)", "step 1 loss 0.5", "\033[1;34mloss\033[0m 5"])
def test_print_stats_after_a_long_log(line):
    stats = captured()
    check(saved(f"{line}\n" * 10000 + printed(stats)), stats, error=ROUNDED)


@pytest.mark.parametrize("times", [1, 10000])
def test_folded_stacks_that_spell_a_header(times):
    assert rows("top", folder=saved("main;function;total;self;x 3\n" * times)).keys() == {
        "main",
        "function",
        "total",
        "self",
        "x",
    }
    assert rows("top", folder=saved("function;total;self;run 3\nf;2;1;0\n"))["f"]["total"] == 2


@pytest.mark.parametrize("before", ["", "\n", "...\n", "\n\nepoch 2\n\n"])
@pytest.mark.parametrize("name", ["a.py:9(g", "/long/pa\nth.py:9(g)", "{built-in meth"])
def test_a_damaged_row_among_spaces_is_a_repair_wherever_it_is(before, name):
    damaged = f"{before} 1 3.000 3.000 3.000 3.000 {name}\n"
    check(saved(joined("  ", [HEADER]) + damaged + joined("  ", TABLE[1:])), FIGURES)
    assert f"line {2 + before.count(chr(10))}: a row lacks a function" in warnings("table")


def test_functions_with_no_file_print_as_bare_names():
    stats = {
        ("~", 0, "env_step"): (4, 4, 1.5, 2.0, {}),
        ("~", 0, "load/next batch (2)"): (1, 3, 0.5, 0.5, {}),
        ("~", 0, "epoch"): (0, 0, 0.25, 2.25, {}),
        ("01 intro.py", 1, "f"): (1, 1, 1.0, 1.0, {}),
    }
    check(saved(printed(stats)), stats)
    assert not warnings("table")
    check(saved(printed(stats) + "1 0.500 0.400 0.300 0.200 loss\n"), stats)
    assert "a row lacks a function" in warnings("table")


@pytest.mark.parametrize("count", [-1, -2])
def test_pyinstrument_gives_no_counts(count):
    main = ("f.py", 1, "main")
    stats = {
        main: (count, count, 0.5, 2.0, {}),
        ("f.py", 5, "work"): (count, count, 1.5, 1.5, {main: (count, count, 1.5, 1.5)}),
    }
    for path in (saved(printed(stats)), dumped(stats)):
        found = {
            n: (r["count"], r["self"], r["total"]) for n, r in rows("top", folder=path).items()
        }
        assert found == {"main": (None, 0.5, 2.0), "work": (None, 1.5, 1.5)}
        assert not warnings(path)
    assert at(report("tree", folder="a.prof"), "main", "work")["total"] == 1.5
    assert "only some" in warnings(saved(printed(stats, 1)))


def test_self_time_above_the_total_is_a_warning_unless_it_is_rounding():
    assert not warnings(saved("name,self ms,total\nf,0.4,0.000\n"))
    saved("name,tottime,cumtime\ne,1,1\nf,5,1\ng,2,1\n")
    assert "line 3: self time is above the total (2 rows)" in warnings("table")


def test_a_profile_printed_with_and_without_folders_counts_once():
    stats = {(f"{d}/__init__.py", 1, "<module>"): (1, 1, 1.0, 1.0, {}) for d in "ab"}
    stats["a/f.py", 1, "f"] = (2, 2, 3.0, 3.0, {})
    short = pstats.Stats(dumped(stats)).strip_dirs().stats
    check(saved(printed(stats) + printed(short)), stats)
    check(saved(printed(short) + printed(stats)), short)
    check(saved(printed(stats, "a/") + printed(stats, "b/")), stats)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_print_stats_of_the_profile_module_and_blank_times_per_call():
    stats = pstats.Stats(profile.Profile().runctx("workload()", globals(), {})).stats
    stats["f.py", 1, "unfinished"] = (0, 5, 1.0, 2.0, {})
    stats["f.py", 2, "uncalled"] = (0, 0, 1.5, 2.5, {})
    check(saved(printed(stats)), stats, error=ROUNDED)


def test_a_restricted_list_keeps_the_stated_total_and_warns():
    found = report("top", folder=saved(printed(FIGURES, 1, order="tottime")))
    assert [row["name"] for row in found["rows"]] == ["solve"]
    assert found["total"] == 3.405
    assert "only some of the functions" in found["warnings"][0]


def test_one_profile_printed_twice_counts_once_and_two_add_up():
    twice = printed(FIGURES, 2) + printed(FIGURES, order="ncalls")
    check(saved(twice), FIGURES, error=ROUNDED)
    assert "count once" in warnings("table")
    other = {("module.py", 351, "__call__"): (1, 1, 1.0, 1.0, {})}
    assert rows("top", folder=saved(twice + printed(other)))["__call__"]["count"] == 294001
    assert "2 profiles; they are added up" in warnings("table")


def test_the_sampling_profilers_table():
    text = """
        nsamples   sample%  tottime (ms)  cumul%  cumtime (s)  filename:lineno(function)
        250/1500      16.7       250.000   100.0        1.500  job.py:3(main)
    """
    row = rows("top", folder=saved(text))["main"]
    assert (row["count"], row["self"], row["total"]) == (None, 0.25, 1.5)


def test_the_rows_that_snakeviz_makes():
    snakeviz = pytest.importorskip("snakeviz.stats")
    stats = pstats.Stats(dumped(captured()))
    table = [[r[0][0], *map(str, r[1:5]), html.unescape(r[5])] for r in snakeviz.table_rows(stats)]
    check(saved(joined("\t", [HEADER, *table])), stats.strip_dirs().stats, error=1e-4)


def test_our_own_csv_reads_back():
    stats = captured()
    for name in ["=SUM(A1)", " -x", "'quoted'", 'a,"b";\nc', "{x}", "g.py:1(g)", "Total"]:
        stats["@f.py", 1, name] = (2, 3, 0.5, 0.75, {})
    check(saved(cli("top", dumped(stats), "--format", "csv").stdout), stats)


def test_pstats_saved_by_pandas():
    pandas = pytest.importorskip("pandas")
    stats = captured()
    columns = ["func", "ccalls", "ncalls", "tottime", "cumtime", "callers"]
    pandas.DataFrame([(key, *row) for key, row in stats.items()], columns=columns).to_csv("a.csv")
    check("a.csv", stats)
    columns = ["file", "line", "function", "pcalls", "ncalls", "tottime", "cumtime"]
    pandas.DataFrame([key + row[:4] for key, row in stats.items()], columns=columns).to_csv("b.csv")
    check("b.csv", stats)
    frame = pandas.DataFrame(list(stats.values()), columns=["cc", "nc", "tt", "ct", "callers"])
    for index in (pandas.MultiIndex.from_tuples(stats), pandas.Index(stats, tupleize_cols=False)):
        frame.index = index
        check(saved(frame.to_csv()), stats)


@pytest.mark.parametrize("index", [True, False])
def test_pstats_printed_by_pandas(index):
    pandas = pytest.importorskip("pandas")
    stats = {**captured(), **FIGURES}
    columns = ["file", "line", "function", "pcalls", "ncalls", "self time", "total time"]
    frame = pandas.DataFrame([key + row[:4] for key, row in stats.items()], columns=columns)
    text = frame.to_string(index=index)
    check(saved(text), stats, error=1e-4)
    assert not warnings("table")
    assert "a row lacks" in warnings(saved(text.replace("solve", "so")))
    assert "only some" in warnings(saved(frame.to_string(max_rows=4, show_dimensions=True)))


def as_monty(path, work, **options):
    """Profile and save as tbp.monty does, and give what pstats makes of the same capture."""
    pandas = pytest.importorskip("pandas")
    profiler = cProfile.Profile()
    profiler.enable()
    work()
    profiler.disable()
    Path(path).parent.mkdir(exist_ok=True)
    columns = ["func", "ncalls", "ccalls", "tottime", "cumtime", "callers"]
    pandas.DataFrame(profiler.getstats(), columns=columns).to_csv(path, **options)
    return pstats.Stats(profiler).stats


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "index": 0}])
def test_montys_columns_mean_what_getstats_does(options):
    stats = as_monty("a.csv", workload, **options)
    check("a.csv", stats)
    assert not warnings("a.csv")
    assert at(report("tree", folder="a.csv"), "workload", "is_even", "is_odd")["count"] == 20


def test_montys_times_are_known_by_their_code_objects():
    stats = as_monty("a.csv", workload, columns=["func", "ncalls", "tottime", "cumtime"])
    for key, row in top("a.csv").items():
        assert (row["count"], row["primitive"]) == (stats[key][1], None)
        assert (row["self"], row["total"]) == pytest.approx(stats[key][2:4], abs=2e-9)
    assert not warnings("a.csv")


def test_a_list_of_callees_that_a_spreadsheet_cut():
    stats = as_monty("a.csv", workload)
    with open("a.csv", newline="") as file:
        table = [[*row[:-1], row[-1][:-30] or row[-1]] for row in csv.reader(file)]
    check(saved(as_csv(table)), stats)
    assert "a list of calls is cut" in warnings("table")


def test_a_folder_becomes_phases_and_episodes():
    episodes = ["train_epoch_0_episode_0"] + [f"eval_epoch_0_episode_{n}" for n in (2, 9, 10)]
    names = ["setup_experiment", *episodes]
    stats = {
        name: as_monty(f"run/profile-{name}.csv", lambda n=n: fib(n + 2))
        for n, name in enumerate(names)
    }
    zipped = Path("run/profile-eval_epoch_0_episode_9.csv")
    Path(f"{zipped}.gz").write_bytes(gzip.compress(zipped.read_bytes()))
    zipped.unlink()
    write("run/eval_stats.csv", "a,b\n1,2\n")
    assert not warnings("run")
    for name in names:
        check("run", stats[name], "--phase", name)
    for step, name in enumerate(episodes):
        check("run", stats[name], "--steps", step)
    assert rows("top")["fib"]["count"] == 3 + 5 + 9 + 15 + 25
    assert rows("top", "--phase", "eval")["fib"]["count"] == 9 + 15 + 25
    files = sorted(Path("run").glob("profile-*"))
    check(files[0], stats[episodes[1]], *files[1:], "--phase", episodes[1])

    write("run/profile-eval_epoch_0_episode_11.csv", "")
    Path("run/profile-eval_epoch_0_episode_9.csv").write_bytes(
        gzip.decompress(Path(f"{zipped}.gz").read_bytes())
    )
    assert rows("top")["fib"]["count"] == 3 + 5 + 9 + 15 + 25
    assert "episode_11.csv: byte 0: the file is empty; this file is left out" in warnings("run")
    assert "episode_11.csv" in cli("top", "run", "--strict", code=2).stderr


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python refuses a second profiler")
@pytest.mark.parametrize(("outer", "inner"), [("train", "train"), ("evaluate", "eval")])
def test_episodes_inside_a_profiled_phase_count_once(outer, inner):
    def phase():
        for n in range(3):
            as_monty(f"run/profile-{inner}_epoch_0_episode_{n}.csv", lambda: time.sleep(0.02))

    stats = as_monty(f"run/profile-{outer}.csv", phase)
    found = report("top")
    assert found["total"] == pytest.approx(sum(row[2] for row in stats.values()), abs=1e-6)
    assert rows("top")["<built-in method time.sleep>"]["count"] == 3
    assert "stops at the first episode" in found["warnings"][0]
    assert "give the folder" in warnings(f"run/profile-{outer}.csv")


def test_the_episodes_that_a_parallel_run_joins():
    pandas = pytest.importorskip("pandas")
    for name in "ab":
        as_monty(name, lambda: fib(4))
    Path("run").mkdir()
    table = pandas.concat([pandas.read_csv(name) for name in "ab"])
    table.to_csv("run/profile-eval_episodes.csv", index=False)
    row = rows("top", "--phase", "eval")["fib"]
    assert (row["count"], row["primitive"]) == (18, 2)


@needs_corpus
def test_the_pasted_table_of_the_corpus():
    path = CORPUS / "tables" / "snakeviz-pasted.txt"
    found = report("top", "--strict", folder=path)
    assert (len(found["rows"]), found["total"]) == (26, 28.69)
    assert "run_backward" in found["rows"][0]["name"]
    assert found["rows"][0]["self"] == 5.279
    solve, call = (top(path)[k] for k in [("RVISampler.py", 53, "solve"), next(iter(FIGURES))])
    assert (solve["self"], solve["total"]) == (2.654, 28.69)
    assert (call["count"], call["primitive"]) == (294000, 49000)
