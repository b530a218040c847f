import re
import subprocess
import sys
from pathlib import Path

import pytest

import mixstudy
from mixstudy.design.spec import read_study
from study_kit import GUESS, command, run_here, small_spec, write_toml

DOCS = Path(__file__).parents[2] / "docs"


def test_version():
    assert command("--version").stdout == f"mixstudy {mixstudy.__version__}\n"


def test_init_writes_a_valid_spec_and_never_overwrites(tmp_path):
    assert command("init", cwd=tmp_path).returncode == 0
    path = tmp_path / "study.toml"
    assert list(read_study(path).methods) == ["known_k", "rjmcmc"]
    path.write_text(re.sub(r"^# (\w+ = |\[)", r"\1", path.read_text(), flags=re.MULTILINE))
    assert len(read_study(path).arms["main"].factors["family"].values) == 3
    again = command("init", cwd=tmp_path)
    assert (again.returncode, "exists already" in again.stderr) == (2, True)
    assert "mine" in read_study(path).methods


def test_the_example_with_arms_runs_in_shards_that_merge(tmp_path):
    assert command("init", "2 random.toml", "--arms", cwd=tmp_path).returncode == 0
    spec = tmp_path / "2 random.toml"
    brief = re.sub("sampler = .*", r"\g<0>\nburn = 50\nsweeps = 100", spec.read_text())
    spec.write_text(brief.replace("replicates = 10", "replicates = 1"))
    ran = command("run", spec, "--shard", "2/2", "--workers", 1, cwd=tmp_path)
    assert "Shard 2/2 is in results/2 random-shards/2-of-2" in ran.stdout
    merged = command("merge", "all", "results/*/*", cwd=tmp_path)
    assert (merged.returncode, "no folder holds shard 1/2" in merged.stderr) == (0, True)
    assert run_here(spec, tmp_path / "all") == 9
    for arm in mixstudy.load(tmp_path / "all").children.values():
        assert all(arm[name].notnull().all() for name in ("peak", "kl", "ari"))
    assert "its 2 fits" in command("drop", "all", "--arm", "outliers", cwd=tmp_path).stdout


def test_a_bad_spec_gets_one_line_and_no_work_is_done(tmp_path):
    write_toml(tmp_path / "bad.toml", small_spec(weights={"w": [0.5, 0.4]}))
    refused = command("run", "bad.toml", cwd=tmp_path)
    assert refused.returncode == 2
    assert refused.stderr == "mixstudy: bad.toml: design.weights.w: the weights sum to 0.9, not 1\n"
    assert not (tmp_path / "results").exists()


def test_plan_run_status_and_replay_with_a_plugin_beside_the_spec(tmp_path):
    (project := tmp_path / "my project").mkdir()
    (project / "mine.py").write_text("def fit(y, prior, rng): return rng.dirichlet([1, 1])")
    methods = {"$a/b": {"callable": "mine:fit"}, "slow": GUESS | {"pause": 0.1, "replicates": 4}}
    spec = write_toml(project / "study.toml", small_spec(replicates=25, methods=methods))

    plan = command("plan", spec, "--pilot", 1, cwd=tmp_path).stdout
    assert "58 fits, 0 done and 58 to do" in plan
    seconds, hours, error = re.search(r"slow +12 +8 +0 +8 +(\S+) +(\S+) +(\S+)", plan).groups()
    assert float(seconds) >= 0.1
    assert float(hours) == pytest.approx(8 * float(seconds) / 3600, rel=0.02)
    assert float(error) == 0.25
    assert not (tmp_path / "results").exists()

    ran = command("run", spec, "--workers", 1, cwd=tmp_path)
    assert "k accuracy" in ran.stdout
    assert "mixstudy report results/small" in ran.stdout
    assert "58/58" in ran.stderr
    files = sum(path.is_file() for path in (tmp_path / "results").rglob("*"))
    assert int(re.search(r"in (\d+) files", plan)[1]) == pytest.approx(files, abs=2)

    status = command("status", "results/small", cwd=tmp_path).stdout
    assert re.search(r"three +slow +0 +4 +0 +0 +0", status)

    replay = ["replay", "results/small", "--method", "$a/b", "--replicate", 17]
    assert "say which means to replay: three, two" in command(*replay, cwd=tmp_path).stderr
    replayed = command(*replay, "--means", "two", cwd=tmp_path)
    assert "replicate 17. It matches the cube." in replayed.stdout
    (figure,) = (tmp_path / "results/small/report").iterdir()
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_the_documented_plugin_runs_from_a_script_with_no_main_guard(tmp_path):
    page = (DOCS / "plugins.md").read_text()
    (tmp_path / "em.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "script.py").write_text(
        "import signal, mixstudy\n"
        "handler = signal.getsignal(signal.SIGINT)\n"
        "cube = mixstudy.run(dict(name='em', seed=1, replicates=3, priors={'p': {'k_max': 3}},\n"
        "    design=dict(n=200, means=[0, 9]),\n"
        "    methods={'em': {'callable': 'em:bic', 'starts': 1}}))\n"
        "print(cube['p_k'].idxmax('k').values.ravel(), bool((cube['kl'] < 0.1).all()))\n"
        "print(signal.getsignal(signal.SIGINT) is handler)\n"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed == "[2. 2. 2.] True\nTrue\n"
