"""`stepscope run` changes nothing about its job."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import STEPSCOPE, at, cli, python, record, report, warnings_in, write

# Timers mode is quiet on every interpreter, and the rest of `run` is the same.
RUN = ["run", "--mode", "timers", "-o", "run"]

SURROUNDINGS = """
    import os, signal, sys, threading
    print(sys.argv, sys.path, __name__, __file__, __package__, sorted(globals()), sys.flags)
    print(sys._getframe().f_back is None, sys.gettrace(), sys.getprofile())
    print(threading.enumerate()[1:])
    print([signal.getsignal(n) for n in (2, 13, 15, 17, 27)], signal.pthread_sigmask(0, []))
    print(os.open(os.devnull, os.O_RDONLY), repr(sys.stdin.read()))
"""

JOBS = {
    "surroundings": SURROUNDINGS,
    "exit code": "import sys; sys.exit(7)",
    "exit message": "import sys; sys.exit('no good')",
    "os._exit": "import os; print('bye', flush=True); os._exit(9)",
    "traceback": "def f(): 1 / 0\nf()",
    "syntax error": "def f(:",
    "interrupt": "raise KeyboardInterrupt",
    "signal": "import os; os.kill(os.getpid(), 15)",
    "crash": "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()",
    "atexit": "import atexit; atexit.register(print, 'last')",
    "exec": "import os, sys; os.execv(sys.executable, [sys.executable, '-c', 'print(1)'])",
    "thread traceback": "import threading; threading.Thread(target=lambda: 1 / 0).start()",
    "worker traceback": """
        import multiprocessing
        def fail(): 1 / 0
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=fail).start()
    """,
    "pickling from __main__": """
        import multiprocessing, os, pickle
        class Config: pass
        def kind(config): return type(config).__name__
        if __name__ == "__main__":
            print(pickle.dumps(Config()))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(kind, [Config()]))
    """,
    "closing descriptors": "import os, time; os.closerange(3, 999); time.sleep(0.1); print(1)",
    "no children": "import os\ntry: os.wait()\nexcept ChildProcessError: print('none')",
}


def assert_same(*args):
    plain = python(*args, input="typed\n", code=None)
    profiled = cli(*RUN, *args, input="typed\n", code=plain.returncode)
    assert profiled.stdout == plain.stdout
    assert profiled.stderr.partition("\nstepscope: recorded")[0] == plain.stderr


@pytest.mark.parametrize("name", JOBS)
def test_a_script_behaves_the_same(name):
    assert_same(write("jobs/job.py", JOBS[name]), "-o", "two words", "--help")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="no public subinterpreters")
def test_a_subinterpreter_behaves_the_same():
    job = (
        "from concurrent import interpreters\ni = interpreters.create()\ni.exec('x = 1')\ni.close()"
    )
    assert_same(write("job.py", job))


def test_a_module_behaves_the_same():
    write("package/__main__.py", SURROUNDINGS, "1 / 0")
    assert_same("-m", "package", "--mode", "x")


def test_a_missing_script_fails_the_same():
    assert "can't open file" in cli(*RUN, "missing.py", code=2).stderr


def test_the_job_can_shadow_the_standard_library():
    for name in ("threading", "typing", "json", "random"):
        write(f"{name}.py", "print('mine')")
    assert_same(write("job.py", "import threading, typing, json, random"))


def test_a_chdir_does_not_lose_the_recording_or_the_workers():
    job = """
        import os, subprocess, sys, stepscope
        os.chdir("/")
        for i in range(50):  # enough to make the file grow
            with stepscope.timer(f"t{i}"): pass
        subprocess.run([sys.executable, "-c", "import stepscope; stepscope.gauge('child', 1)"])
    """
    python(write("job.py", job), env={"STEPSCOPE_DIR": "run"})
    summary = json.loads(Path("run/run_timers.json").read_text())
    assert at(summary, "t49")["count"] == 1 and "child" in summary["gauges"]


COUNTS_SIGNALS = """
    import signal, sys, time
    got = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: got.append(1))
    print("ready", flush=True)
    while not got:
        time.sleep(0.01)
    time.sleep(0.3)
    sys.exit(10 + len(got))
"""


def start(job):
    command = [STEPSCOPE, *RUN, write("job.py", job)]
    launcher = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
    with launcher.stdout:
        return launcher, launcher.stdout.readline()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_job_exactly_once(send, number):
    launcher, _ = start(COUNTS_SIGNALS)
    send(launcher.pid, number)
    assert launcher.wait(30) == 11


def test_ctrl_c_at_a_terminal_reaches_the_job_exactly_once():
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", STEPSCOPE, *RUN, write("job.py", COUNTS_SIGNALS)]
    launcher = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    assert b"ready" in os.read(ours, 100)
    os.write(ours, b"\x03")
    assert launcher.wait(30) == 11
    os.close(ours)
    os.close(theirs)


def test_killing_the_launcher_kills_the_job():
    launcher, _ = start("import time; print(flush=True); time.sleep(60)")
    launcher.kill()
    launcher.wait()
    deadline = time.monotonic() + 10
    while report("info")["state"] != "killed":
        assert time.monotonic() < deadline


def test_a_closed_stderr_does_not_change_the_exit_code():
    launcher = subprocess.Popen([STEPSCOPE, *RUN, "-c", "exit(5)"], stderr=subprocess.PIPE)
    launcher.stderr.close()
    assert launcher.wait(30) == 5


def test_the_summary_ends_with_a_command_that_works():
    job = write("my job.py", "import stepscope\nwith stepscope.timer('only'): pass")
    for flags in ([], ["-o", "it's here"]):
        done = cli("run", *flags, job)
        assert done.stdout == ""
        command = done.stderr.splitlines()[-1].partition("Next: ")[2]
        path = f"{Path(STEPSCOPE).parent}:{os.environ['PATH']}"
        assert b"only" in subprocess.check_output(command, shell=True, env={"PATH": path})


def test_any_command_can_be_run():
    write("job.py", "import stepscope; stepscope.gauge('seen', 1)")
    cli(*RUN, "--", "sh", "-c", f"'{sys.executable}' job.py; exit 3", code=3)
    assert "seen" in report("info")["gauges"]
    assert "nothing was recorded" in cli("run", "true").stderr
    assert "cannot run no-such-program" in cli("run", "--", "no-such-program", code=127).stderr
    assert os.listdir("stepscope-runs") == []


def test_an_existing_run_is_never_overwritten():
    record("pass", flags=["--mode", "timers"])
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    (warning,) = warnings_in(record("pass", flags=["--mode", "timers"]).stderr)
    assert "already holds a run" in warning and warning.endswith("run-2")
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    assert Path("run-2/run-2_timers.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rate", "0"], "--rate '0'"),
        (["--rate=1e3"], "--rate '1e3'"),
        (["--mode", "fast"], "--mode 'fast'"),
        (["--speed"], "unknown option '--speed'"),
        (["-o", ""], "-o needs"),
    ],
)
def test_bad_usage_starts_nothing(flags, message):
    done = cli("run", *flags, write("job.py", "print('ran')"), code=2)
    assert message in done.stderr and done.stdout == ""
