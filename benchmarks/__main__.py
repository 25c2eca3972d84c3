"""Run the named benchmarks, or all of them, and print a Markdown table for each."""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Race, Reading

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e6)} µs"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(result: Race | Reading) -> list[str]:
    missed = "" if result.met else " (missed)"
    if isinstance(result, Reading):
        return [result.work, "", result.value, "", result.target + missed]
    peer = f"{result.peer}: {duration(result.peer_seconds)}"
    target = "" if result.target is None else figure(result.target)
    return [result.work, peer, duration(result.seconds), figure(result.ratio), target + missed]


def print_table(name: str) -> None:
    print(f"\n### {name}\n\n| Work | Peer | pqk | Times faster | Target |\n|---|---|---|---|---|")
    for result in import_module(f"benchmarks.bench_{name}").run():
        print("|", " | ".join(cells(result)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark named {', '.join(unknown)}")
    if len(names) == 1:
        print_table(names[0])
        return
    # Some peers change thread settings for good, so each benchmark gets a process of its own.
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)


if __name__ == "__main__":
    main()
