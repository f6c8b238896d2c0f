import signal
import subprocess
import sys
import threading
import time

import pytest

from q2_deepenphy.compute import threads as module
from q2_deepenphy.compute.threads import using_threads


def test_results_keep_their_order():
    with using_threads(4) as threads:
        assert threads.map(lambda k: threads.map(abs, [-k, k]), [1, 2]) == [[1, 1], [2, 2]]


def test_nested_tasks_use_all_cores_and_no_more(monkeypatch):
    monkeypatch.setattr(module, "_cores", lambda: 16)
    running, most, lock = set(), [0], threading.Lock()

    def leaf(_):
        with lock:
            running.add(threading.get_ident())
            most[0] = max(most[0], len(running))
        time.sleep(0.005)
        with lock:
            running.remove(threading.get_ident())

    with using_threads(6) as threads:
        threads.map(lambda n: threads.map(lambda _: threads.map(leaf, range(n)), range(2)), [40, 1, 2])
        assert most == [6]
        assert threads.available == 6


def test_a_thread_that_comes_free_joins_work_that_has_begun(monkeypatch):
    monkeypatch.setattr(module, "_cores", lambda: 2)
    begun, both = threading.Event(), threading.Barrier(2, timeout=10)

    def meet(_):
        begun.set()
        return both.wait()

    with using_threads(2) as threads:
        arrivals, _ = threads.run(lambda: threads.map(meet, range(2)), begun.wait)
    assert sorted(arrivals) == [0, 1]


def test_work_in_turn_has_one_thread_and_never_overlaps(monkeypatch):
    monkeypatch.setattr(module, "_cores", lambda: 4)
    events = []

    def task(number):
        with threads.in_turn() as alone:
            alone.map(lambda _: (events.append(number), time.sleep(0.002)), range(3))
            return alone.count

    with using_threads(4) as threads:
        assert threads.map(task, range(4)) == [1] * 4
    assert events[::3] == events[1::3] == events[2::3]


def test_threads_end_with_their_work():
    before = threading.active_count()
    with using_threads(2) as threads:
        assert threads.map(abs, []) == []
        threads.map(time.sleep, [0.01] * 4)
    assert threading.active_count() == before


@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_ends_the_other_tasks(failing):
    def task(number):
        if number == failing:
            raise KeyError(number)
        for _ in range(100):
            threads.check()
            time.sleep(0.001)

    with pytest.raises(KeyError), using_threads(2) as threads:
        threads.map(task, range(1000))


def test_the_earliest_items_failure_is_the_one_raised(monkeypatch):
    monkeypatch.setattr(module, "_cores", lambda: 2)

    def fail(delay):
        time.sleep(delay)
        raise KeyError(delay)

    with pytest.raises(KeyError, match="0.05"), using_threads(2) as threads:
        threads.map(fail, [0.05, 0])


def test_fits_side_by_side_share_the_cores():
    with using_threads(1000) as first:
        alone = first.count
        with using_threads(1000) as second:
            assert first.count == second.count == max(1, alone // 2)


def test_a_long_fit_shows_progress_and_stops_on_ctrl_c():
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import q2_deepenphy as d; table, tree, metadata, _ = d.simulate_cohort()\n"
        "d.DeepEnPhyRegressor(tree, epochs=100_000).fit(table, metadata['bmi'])"
    )
    with subprocess.Popen([sys.executable, "-Wignore", "-c", script], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Training: 0%")
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=10)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("variable", ["GALAXY_SLOTS", "SLURM_CPUS_PER_TASK"])
def test_the_default_is_what_the_scheduler_allots(variable, monkeypatch):
    monkeypatch.setenv(variable, "1")
    with using_threads(None) as threads:
        assert threads.count == 1
