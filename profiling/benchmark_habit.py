"""Times habit beside the same model in PyTorch, in one run, under protocol trajectory."""

import argparse
import tempfile
from pathlib import Path

import torch

from programs import Comparison, Programs
from torch_habit import Habit, Queries, mrr, train

TRIAL_STEPS = 40


def compare_habit(programs: Programs, data: Path, device: str, compile_too: bool) -> Comparison:
    """poise's time includes its set-up and the history features; PyTorch's includes neither, nor compilation."""
    flags = ("--protocol", "trajectory", "--set", "hide_time=0", "--set", "hide_user=0", "--device", device)
    ours = programs.poise("train", data, *flags, "--out", programs.model)
    export = programs.export("export_habit", data)
    training = Queries(export, "train.", device)
    compiled = compile_too and min(
        (False, True), key=lambda choice: train(Habit(export, ours["settings"], device), training, choice, TRIAL_STEPS)
    )
    peer = Habit(export, ours["settings"], device)
    seconds = train(peer, training, compiled)
    return Comparison(
        f"habit, {ours['epochs']} epochs, {device}",
        f"PyTorch {torch.__version__}, {'compiled' if compiled else 'eager'}",
        ours["seconds"]["train"],
        seconds,
        "MRR",
        ours["test"]["all"]["mrr"],
        mrr(peer, Queries(export, "test.", device)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="check-ins (default: a small synthetic city)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--no-compile", action="store_true", help="do not try torch.compile")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(arguments.build, Path(scratch))
        data = arguments.data or programs.city(100_000, 1_000, 5_000)
        print(compare_habit(programs, data, arguments.device, not arguments.no_compile))


if __name__ == "__main__":
    main()
