"""Benchmark denselab against other libraries, and print Markdown tables."""

import argparse
import subprocess
import sys
import time

SECTIONS = (
    "training",
    "keras_fit",
    "commands",
    "parsing",
    "playground",
    "estimators",
    "best_recipes",
    "defaults",
    "ablation",
    "scores",
    "structured",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"Default: all of {', '.join(SECTIONS)}.")
    start_time = time.perf_counter()
    for section in parser.parse_args().sections or SECTIONS:
        # One process per section, so that each starts with an empty program cache.
        subprocess.run([sys.executable, "-m", f"benchmarks.{section}"], check=True)
        print(f"\n({section} finished after {(time.perf_counter() - start_time) / 60:.1f} minutes.)", flush=True)
