import os
import random
import resource
import signal
import subprocess
import time

import pytest


def start(city, out, *flags, **options):
    program = [os.environ["POISE"], "train", city, "--out", out, *map(str, flags)]
    return subprocess.Popen(program, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("model", ["habit", "temn"])
def test_a_run_that_is_killed_fifty_times_ends_in_the_same_bytes(city, tmp_path, model):
    flags = ("--model", model, "--epochs", 40, "--final", "--resume", "--threads", 1)
    began = time.monotonic()
    assert start(city, tmp_path / "unbroken", *flags, "--quiet").wait() == 0
    seconds, moments = time.monotonic() - began, random.Random(0)
    for _ in range(50):
        run = start(city, tmp_path / "model", *flags, "--quiet")
        time.sleep(moments.uniform(0, seconds / 5))
        run.kill()
        assert run.wait() in (0, -signal.SIGKILL)
    assert start(city, tmp_path / "model", *flags, "--quiet").wait() == 0
    assert (tmp_path / "model").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "unbroken"]


def test_ctrl_c_keeps_the_best_model(command, city, tmp_path):
    run = start(city, tmp_path / "model", "--epochs", 1_000_000)
    assert any(line.startswith("epoch 2") for line in run.stderr)
    run.send_signal(signal.SIGINT)
    assert "saved the best so far" in run.stderr.read()
    assert run.wait() == 1
    assert command("recommend", tmp_path / "model", city, "--user", "u01").count("\n") == 11


def test_a_write_that_fails_leaves_the_last_good_model(command, city, tmp_path):
    command("train", city, "--model", "popular", "--out", tmp_path / "model")
    good = (tmp_path / "model").read_bytes()
    run = start(city, tmp_path / "model", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)))
    assert "cannot write" in run.stderr.read()
    assert run.wait() == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [good]
