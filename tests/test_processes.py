"""Threads, forks, kills and other machines, each in a process of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState

import cvi_tune

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")

PRELUDE = """
import json, os, pickle, sys, time, warnings
import numpy as np, optuna, cvi_tune
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs
X, y = make_blobs(6000, centers=[[0, 0], [12, 0], [6, 11]], random_state=0)

class Slow(KMeans):
    def fit_predict(self, X, y=None):
        time.sleep(0.15)
        labels = super().fit_predict(X)
        with open("fits.log", "a") as log:
            print(self.n_clusters, os.getpid(), file=log)
        return labels

def search(**options):
    space = {"n_clusters": list(range(2, 26))}
    return cvi_tune.tune(Slow, X[:300], "viasckde", space=space, **options)
"""


def start(directory, code, **environment):
    script = directory / f"script{len(list(directory.glob('*.py')))}.py"
    body = textwrap.indent(textwrap.dedent(code), "    ")
    script.write_text(f"{PRELUDE}\nif __name__ == '__main__':{body}")
    return subprocess.Popen(
        [sys.executable, script],
        cwd=directory,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        out, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return json.loads(out)


def read_logged_fits(directory):
    log = directory / "fits.log"
    lines = log.read_text().splitlines() if log.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def test_optuna_threads(tmp_path):
    code = """
        objective = cvi_tune.Objective([DBSCAN, KMeans], X, "viasckde")
        study = optuna.create_study(direction="maximize")
        filters = list(warnings.filters)
        study.optimize(objective, n_trials=24, n_jobs=2)
        alone = pickle.loads(pickle.dumps(objective))
        done = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
        again = [alone(optuna.trial.FixedTrial(trial.params)) for trial in done]
        print(json.dumps([[t.value for t in done], again, filters == warnings.filters]))
    """
    threaded, serial, same_filters = finish(
        start(tmp_path, code, NUMBA_THREADING_LAYER="workqueue", NUMBA_NUM_THREADS="2")
    )
    assert len(threaded) > 10
    assert threaded == serial
    assert same_filters


@posix_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_scores_after_its_parent_did(tmp_path, method):
    code = f"""
        import multiprocessing
        prepared = cvi_tune.prepare(X, "viasckde")
        value = prepared(y)
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            print(json.dumps([value, *pool.map(prepared, [y])]))
    """
    parent, child = finish(start(tmp_path, code, NUMBA_NUM_THREADS="2"))
    assert parent == child


def test_an_install_with_nowhere_to_cache(tmp_path):
    # Permissions do not stop root, but a file where each directory should be does.
    site = tmp_path / "site"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cvi_tune.__file__).parent, site / "cvi_tune", ignore=ignored)
    for package in site.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    code = """
        value = cvi_tune.viasckde_score(X[:200], y[:200])
        print(json.dumps([cvi_tune.__file__, value]))
    """
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    origin, value = finish(start(tmp_path, code, PYTHONPATH=str(site), **places))
    assert origin.startswith(str(site))
    assert 0 < value < 1
    assert not list(tmp_path.rglob("*.nbi"))


STORED_SEARCH = """
    study = optuna.load_study(study_name="s", storage="sqlite:///s.db")
    print(json.dumps(search(study=study, refit=True).best_params_))
"""


@pytest.fixture
def study(tmp_path):
    storage = f"sqlite:///{tmp_path}/s.db"
    return optuna.create_study(study_name="s", storage=storage, direction="maximize")


def get_completed_counts(study):
    return [
        t.params["n_clusters"] for t in study.get_trials(states=[TrialState.COMPLETE])
    ]


@posix_only
def test_a_killed_search_resumes(tmp_path, study):
    process = start(tmp_path, STORED_SEARCH)
    while len(read_logged_fits(tmp_path)) < 4 and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    before = get_completed_counts(study)
    assert 3 <= len(before) < 24
    assert finish(start(tmp_path, STORED_SEARCH)) == {"n_clusters": 3}
    resumed = [k for k, pid in read_logged_fits(tmp_path) if pid != process.pid][:-1]
    assert (
        sorted(before + resumed)
        == sorted(get_completed_counts(study))
        == list(range(2, 26))
    )


def test_two_processes_share_a_study(tmp_path, study):
    meet = """
        open(f"{os.getpid()}.ready", "w").close()
        while sum(name.endswith(".ready") for name in os.listdir()) < 2:
            time.sleep(0.01)
    """
    code = textwrap.dedent(meet) + textwrap.dedent(STORED_SEARCH)
    processes = [start(tmp_path, code) for _ in range(2)]
    assert [finish(process) for process in processes] == [{"n_clusters": 3}] * 2
    assert set(get_completed_counts(study)) == set(range(2, 26))
    fits = read_logged_fits(tmp_path)
    assert len(fits) <= 24 + 14  # Two refits, and a few that both ran at the end.
    assert all(sum(pid == p.pid for _, pid in fits) > 1 for p in processes)


@posix_only
def test_dask_survives_a_killed_worker(tmp_path):
    code = """
        import joblib, signal, threading
        from distributed import Client, LocalCluster

        def kill_a_worker():
            while len(open("fits.log").readlines()) < 5:
                time.sleep(0.02)
            os.kill(int(open("fits.log").readline().split()[1]), signal.SIGKILL)

        open("fits.log", "w").close()
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
            sent = []

            def counting(send):
                def counted(*args, **kwargs):
                    sent.extend(a for a in args if isinstance(a, np.ndarray))
                    return send(*args, **kwargs)
                return counted

            client.scatter = counting(client.scatter)
            client.submit = counting(client.submit)
            threading.Thread(target=kill_a_worker).start()
            study = optuna.create_study(direction="maximize")  # Makes three batches.
            spread = search(refit=False, study=study)
        scores = [
            [*found.trials_["rejected"], *found.trials_["score"]]
            for found in (spread, search())
        ]
        print(json.dumps([*scores, len(sent)]))
    """
    process = start(tmp_path, code)
    spread, local, n_sent = finish(process)
    assert spread == local
    assert len({pid for _, pid in read_logged_fits(tmp_path)} - {process.pid}) >= 2
    assert n_sent == 1
