import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def command():
    def run(*arguments):
        program = [os.environ.get("POISE", "poise"), *map(str, arguments), "--quiet"]
        return subprocess.run(program, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture(scope="session")
def city(command, tmp_path_factory):
    path = tmp_path_factory.mktemp("city") / "city.csv"
    command("synth", "--checkins", 4000, "--users", 50, "--places", 150, "--out", path)
    return path
