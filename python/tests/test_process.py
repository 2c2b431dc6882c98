"""Fork, Ctrl-C, exit and changing files, each in an interpreter of its own."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

from program import BUILD, PROGRAM, ROOT

PRELUDE = """
import os, shutil, signal, subprocess, sys, threading, time
import samples
from tamis import Model

LABELS = ["pos", "neg"] * 1500
TEXTS = [samples.sentence(label, i, 30) for i, label in enumerate(LABELS)]
GOOD = samples.sentence("pos", 9999)


def keep_doing(work):
    '''Calls work() again and again on a thread, until the event is set.'''
    enough, started = threading.Event(), threading.Event()

    def loop():
        while not enough.is_set():
            started.set()
            work()

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    started.wait()
    return enough, thread


def interrupt_the_next_call():
    '''Sends SIGINT once the package has started a thread.'''
    def send():
        while len(os.listdir("/proc/self/task")) <= before + 1:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    before = len(os.listdir("/proc/self/task"))
    threading.Thread(target=send).start()
"""


@pytest.fixture
def python(tamis):
    """Runs a script after PRELUDE, and returns what it prints."""
    def run(script, code=0):
        file = tamis.write("script.py", PRELUDE + dedent(script))
        path = f"{BUILD / 'python'}:{ROOT / 'tests/e2e'}"
        with subprocess.Popen(
                [sys.executable, "-B", file], stdout=subprocess.PIPE,
                text=True, start_new_session=True,
                env={**os.environ, "PYTHONPATH": path}) as process:
            try:
                output = process.communicate(timeout=120)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # Its children too.
                raise
        assert process.returncode == code
        return output.strip()

    return run


@pytest.mark.parametrize("path", ["model", None])
def test_a_fork_while_threads_learn_and_score(python, path):
    python(f"""
        model = Model.create({path!r})
        model.learn(TEXTS, LABELS, ids=range(3000))
        labels = LABELS[:]

        def relabel():
            labels[:400] = labels[399::-1]
            model.learn(TEXTS[:400], labels[:400], ids=range(400))

        busy = [keep_doing(relabel), keep_doing(lambda: model.score(TEXTS))]
        learned, parent_done = os.pipe(), os.pipe()
        children = []
        for _ in range(6):
            time.sleep(0.02)
            children.append(os.fork())
            if not children[-1]:
                right = model.score([GOOD] * 3000)[-1].label == "pos"
                outcome = model.learn("from a child", "pos")
                os.write(learned[1], b".")
                os.read(parent_done[0], 1)
                os._exit(not right or outcome != {{"pos": {{"learned": 1}}}})
            os.read(learned[0], 1)
        # The children are alive, so any lock that they inherited is too.
        model.learn("from the parent", "pos")
        if model.path:
            subprocess.run(["{PROGRAM}", "learn", "-m", model.path, "--label",
                            "pos", "-"], input=b"from afar", check=True)
        os.write(parent_done[1], b"." * 6)
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 6
        for enough, thread in busy:
            assert thread.is_alive()
            enough.set()
            thread.join()
        assert model.info()["lessons"] == {{
            "neg": 1500, "pos": 1508 if model.path else 1501}}
        """)


def test_pools_of_processes_beside_a_thread_that_learns(python):
    python("""
        import multiprocessing, joblib

        def work(number):
            model.learn(f"text {number}", "other")
            return model.score(GOOD).label

        model = Model.create("model")
        model.learn(TEXTS, LABELS)
        keep_doing(lambda: model.learn(TEXTS[:200], LABELS[:200]))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(work, range(4)) == ["pos"] * 4
        for backend in ("multiprocessing", "loky"):
            assert joblib.Parallel(2, backend=backend)(
                map(joblib.delayed(work), range(4))) == ["pos"] * 4
        assert model.info()["lessons"]["other"] == 12
        """)


@pytest.mark.parametrize("call", [
    "model.learn([long] * 5000, 'new')",
    "model.forget([long] * 5000 + TEXTS)",
    "classifier.partial_fit([long] * 5000, ['new'] * 5000)",
    "classifier.fit([long] * 5000, ['new'] * 5000)",
    # These would take an hour.
    "model.score([long] * 3_000_000)",
    "classifier.predict([long] * 3_000_000)"])
def test_ctrl_c_ends_a_long_call_and_changes_nothing(python, call):
    assert python(f"""
        long = " ".join(TEXTS[:1000])
        if {call.startswith("classifier")}:
            from tamis import TamisClassifier
            classifier = TamisClassifier().fit(TEXTS[:100], LABELS[:100])
            model = classifier.model_
        else:
            classifier, model = None, Model.create("model")
            model.learn(TEXTS[:100], LABELS[:100])
        before = model.info()
        interrupt_the_next_call()
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted")
        assert model.info() == before
        if classifier:
            assert classifier.model_ is model
            assert classifier.classes_.tolist() == ["neg", "pos"]
        assert model.learn(GOOD, "pos") == {{"pos": {{"learned": 1}}}}
        """) == "interrupted"


def test_ctrl_c_ends_the_wait_for_another_bulk_learn(python):
    assert python("""
        import fcntl
        model = Model.create("model")
        lock = os.open("model/lock", os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)  # As in another bulk learn.

        def interrupt(*_):
            threading.Timer(0.5, os.close, [lock]).start()
            raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            model.learn(TEXTS, LABELS)
        except KeyboardInterrupt:
            print(model.info()["lessons"])
        """) == "{}"


def test_a_signal_that_raises_nothing_stops_nothing(python):
    python("""
        model, ticks = Model.create(), []
        signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        model.learn(TEXTS * 10, LABELS * 10)
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert ticks
        assert model.info()["lessons"] == {"neg": 15000, "pos": 15000}
        """)


@pytest.mark.parametrize("work", [
    "model.score(GOOD)", "model.score(TEXTS)", "model.explain(GOOD)",
    "model.learn(TEXTS, LABELS)",
    "model.score([' '.join(TEXTS)] * 1_000_000)"])  # It would take an hour.
def test_the_interpreter_exits_while_daemon_threads_work(python, tamis, work):
    assert python(f"""
        import atexit
        model = Model.create("model")
        model.learn(TEXTS, LABELS)
        atexit.register(lambda: print(model.score(GOOD).label))
        for _ in range(3):
            keep_doing(lambda: {work})
        time.sleep(0.3)
        sys.exit(7)
        """, code=7) == "pos"
    assert tamis.info()["lessons"]["pos"] % 1500 == 0


@pytest.mark.parametrize("change", ["overwrite", "truncate"])
@pytest.mark.parametrize("file", [
    "weights", "export", "model/snapshot", "model/log"])
def test_a_file_changes_beneath_an_open_model(python, file, change):
    python(f"""
        for folder, labels in ((".", LABELS), ("other", LABELS[::-1])):
            os.makedirs(folder, exist_ok=True)
            made = Model.create(folder + "/model")
            made.learn(TEXTS, labels)
            made.export(folder + "/export")
            made.export(folder + "/weights", weights=True)
        file = {file!r}
        model = Model(file.partition("/")[0])
        expected = model.score(TEXTS[:200])
        assert os.path.exists(file)
        if {change == "truncate"}:
            os.truncate(file, 0)
        else:
            shutil.copyfile("other/" + file, file)

        def unless_refused(call):
            try:
                return call()
            except (OSError, ValueError):
                return None

        if file == "model/log":  # The model is what its log now says.
            assert unless_refused(lambda: model.score(TEXTS[:200])) in (
                None, expected, made.score(TEXTS[:200]))
        else:
            assert model.score(TEXTS[:200]) == expected
        unless_refused(model.info)
        unless_refused(lambda: model.export("copy"))
        unless_refused(lambda: model.forget(TEXTS[:10]))
        """)


def test_another_librarys_bus_error_stays_fatal(python):
    python("""
        import mmap, resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with open("file", "w+b") as file:
            file.truncate(4096)
            mapped = mmap.mmap(file.fileno(), 4096)
            file.truncate(0)
            mapped[0]
        """, code=-signal.SIGBUS)
