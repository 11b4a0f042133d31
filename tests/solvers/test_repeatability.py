"""One seed gives one result, to the byte."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import known_mixture


@pytest.fixture
def wide_data():
    """Large enough that OpenBLAS would split its products among threads if it were let."""
    return known_mixture(channels=96, samples=12_000, sub_gaussian=4)[0]


KEYS = {"maxsteps": 1, "lrate": 1e-4, "extended": 20, "doublewrite": "on", "ActivationsFile": "act"}


def test_thread_counts_do_not_change_a_byte(make_job, wide_data):
    job = make_job(wide_data)
    job.run(**KEYS).succeeded()
    expected = job.files()
    for threads in "1", "7":
        env = {"OPENBLAS_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
        job.run_text(job.script(**KEYS), env=env).succeeded()
        assert job.files() == expected
    one_core = {min(os.sched_getaffinity(0))}
    job.run_text(
        job.script(**KEYS), preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    ).succeeded()
    assert job.files() == expected


def test_jobs_side_by_side_give_the_same_bytes(make_job):
    jobs = [make_job(known_mixture()[0]) for _ in range(3)]
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job: job.run().succeeded(), jobs))
    assert len({job.result_bytes() for job in jobs}) == 1


def test_the_default_seed_is_1_and_every_seed_has_its_own_result(job):
    results = {}
    for seed in None, 1, 2, 2**32 + 1:
        job.run(seed=seed, maxsteps=3).succeeded()
        results[seed] = job.result_bytes()
    assert results[None] == results[1]
    assert len(set(results.values())) == 3


def test_a_random_seed_is_reported_and_can_be_replayed(job):
    earlier = job.run(seed="random", maxsteps=3).succeeded().settings["seed"]
    run = job.run(seed="random", maxsteps=3, verbose="off").succeeded()
    seed, drawn = run.stdout.split("seed ")[1].split()[0], job.result_bytes()
    assert seed != earlier
    job.run(seed=seed, maxsteps=3).succeeded()
    assert job.result_bytes() == drawn


def test_the_echoed_settings_are_a_script_for_the_same_result(job):
    settings = job.run(maxsteps=5).succeeded().settings
    expected = job.result_bytes()
    job.run_text("".join(f"{key} {value}\n" for key, value in settings.items())).succeeded()
    assert job.result_bytes() == expected
