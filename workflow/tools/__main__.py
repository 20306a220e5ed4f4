"""The command line. Each tool is a module whose `run` takes the tool's arguments."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from workflow.tools import CASES


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m workflow.tools")
    add = parser.add_subparsers(dest="tool", metavar="NAME", required=True).add_parser

    speed = add("speed", help="time each case against its baseline, and write speed.csv")
    speed.add_argument("data_dir", nargs="?", help="without it, the data is downloaded")
    speed.add_argument("--only", nargs="+", choices=CASES, default=CASES)

    explain = add("explain", help="time explain against a forward pass, or another checkout")
    explain.add_argument("model")
    explain.add_argument("data")
    explain.add_argument("rows", nargs="?", type=int, default=2000)
    explain.add_argument("--against", type=Path, metavar="CHECKOUT")
    explain.add_argument("--rounds", type=int, default=3, help="with --against")

    add("socrat", help="time SOCRAT's steps 2 and 3 on a sentence of 20 words")
    add("scale", help="measure time and memory with ten times the rows")

    families = add("families", help="compare explain's probabilities with real checkpoints' own")
    families.add_argument("models", nargs="*", metavar="MODEL", help="by default, all nine")

    kills = add("kills", help="kill the smoke run at random points, resume it and compare")
    kills.add_argument("--target", default="all")
    kills.add_argument("--kills", type=int, default=10)
    kills.add_argument("--seed", type=int, default=0)

    threads = add("threads", help="compare the smoke run's values with one thread and with two")
    threads.add_argument("precision", nargs="?", choices=("auto", "fp32", "bf16"), default="auto")
    threads.add_argument("--target", default="paper_tables")

    precision = add("precision", help="compare the cpu scale's measures in fp32 and in bf16")
    precision.add_argument("data_dir", nargs="?", help="without it, the data is downloaded")

    add("republish", help="build the published files again from their archives")
    fingerprints = add("fingerprints", help="record the fingerprints that downloads must match")
    fingerprints.add_argument("data_dir")

    slurm = add("slurm", help="run the smoke scale on a one-node Slurm (as root)")
    slurm.add_argument("--target", default="all")
    return parser


if __name__ == "__main__":
    arguments = vars(build_parser().parse_args())
    if (tool := arguments.pop("tool")) == "slurm":
        os.execvp("bash", ["bash", str(Path(__file__).with_name("slurm.sh")), arguments["target"]])
    import_module(f"workflow.tools.{tool}").run(**arguments)
