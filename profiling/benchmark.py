"""Times poise beside PyTorch and tomotopy, in one run, on one split, and shows the quality that each reached."""

import argparse
import importlib.util
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from programs import PAPER_SIZE, Arrays, Comparison, Json, Programs
from torch_temn import Trainer, Variant

SWEEPS = 200
TRIAL_STEPS = 30


def fastest_variant(split: Arrays, settings: Json, device: str, compile_too: bool) -> Variant:
    def seconds(variant: Variant) -> float:
        trainer = Trainer(split, settings, device, variant)
        return min(trainer.epoch(TRIAL_STEPS) for _ in range(3))

    choices = [False, True] if compile_too else [False]
    return min((Variant(sparse, compiled) for sparse in (False, True) for compiled in choices), key=seconds)


def compare_temn(
    programs: Programs, data: Path, split: Arrays, device: str, epochs: int, compile_too: bool
) -> Comparison:
    """PyTorch is handed its topic mixtures, so poise is timed with one Gibbs sweep; its quality comes from a run with
    all of them. poise's time includes its set-up, and PyTorch's neither that nor compilation."""
    flags = ("--model", "temn", "--device", device, "--epochs", epochs)
    ours = programs.train(data, *flags)
    seconds = programs.train(data, *flags, "--set", "sweeps=1")["seconds"]["train"]
    variant = fastest_variant(split, ours["settings"], device, compile_too)
    peer = Trainer(split, ours["settings"], device, variant)
    peer_seconds = sum(peer.epoch() for _ in range(epochs))
    return Comparison(
        f"TEMN, {epochs} epochs, {device}",
        f"PyTorch {torch.__version__}, {variant}",
        seconds,
        peer_seconds,
        "Hit@10",
        ours["test"]["all"]["hit@10"],
        peer.test_hit_at_10(),
    )


def run_tomotopy(split: Arrays, topics: int, scheme: str, sweeps: int) -> tuple[float, float]:
    """Returns the seconds of the sweeps alone, and the mean log-likelihood of a check-in as poise defines it."""
    import tomotopy  # noqa: PLC0415 (only this benchmark needs it)

    model = tomotopy.LDAModel(k=topics, alpha=0.1, eta=0.1, seed=1)
    model.optim_interval = 0
    for places in np.split(split["checkin_places"], split["checkin_offsets"][1:-1]):
        model.add_doc([str(place) for place in places.tolist()])
    options = {"workers": len(os.sched_getaffinity(0)), "parallel": getattr(tomotopy.ParallelScheme, scheme)}
    model.train(0, **options)
    start = time.perf_counter()
    model.train(sweeps, **options)
    seconds = time.perf_counter() - start
    by_place = np.stack([model.get_topic_word_dist(topic) for topic in range(topics)], axis=1)
    total = sum(np.log(by_place[np.asarray(doc.words)] @ doc.get_topic_dist()).sum(dtype=float) for doc in model.docs)
    return seconds, total / len(split["checkin_places"])


def compare_gibbs(programs: Programs, data: Path, split: Arrays, device: str, topics: int) -> Comparison:
    """poise's time is all of training, set-up and likelihood included."""
    ours = programs.train(
        data, "--model", "lda", "--device", device, "--set", f"topics={topics}", "--set", f"sweeps={SWEEPS}"
    )
    likelihood = -programs.poise("inspect", programs.model)["curve"][0]["loss"]
    scheme = min(("PARTITION", "COPY_MERGE"), key=lambda name: run_tomotopy(split, topics, name, 8)[0])
    peer_seconds, peer_likelihood = run_tomotopy(split, topics, scheme, SWEEPS)
    return Comparison(
        f"LDA, {topics} topics, {SWEEPS} sweeps, {device}",
        f"tomotopy, {scheme}",
        ours["seconds"]["train"],
        peer_seconds,
        "log-likelihood",
        likelihood,
        peer_likelihood,
    )


def compare(programs: Programs, data: Path, device: str, epochs: int, compile_too: bool) -> Iterator[Comparison]:
    split = programs.export("export_split", data)
    yield compare_temn(programs, data, split, device, epochs, compile_too)
    if importlib.util.find_spec("tomotopy") is None:
        print("tomotopy is not installed, so Gibbs sampling has no peer", file=sys.stderr)
        return
    for topics in (10, 100):
        yield compare_gibbs(programs, data, split, device, topics)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="check-ins (default: a city of the TEMN paper's size)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--epochs", type=int, help="of TEMN (default: 30 on DATA, 5 on the city)")
    parser.add_argument("--no-compile", action="store_true", help="do not try torch.compile")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(arguments.build, Path(scratch))
        data = arguments.data or programs.city(*PAPER_SIZE)
        epochs = arguments.epochs or (30 if arguments.data else 5)
        for comparison in compare(programs, data, arguments.device, epochs, not arguments.no_compile):
            print(comparison, flush=True)


if __name__ == "__main__":
    main()
