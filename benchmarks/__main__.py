"""Print the races as Markdown tables. An argument keeps only the cases that match it."""

import re
import sys
import warnings
from statistics import geometric_mean

from benchmarks.cases import CASES
from benchmarks.harness import duration, race

warnings.simplefilter("ignore")
pattern = re.compile(sys.argv[1] if len(sys.argv) > 1 else "")

for section, cases in CASES.items():
    chosen, ratios = [name for name in cases if pattern.search(f"{section} {name}")], []
    if not chosen:
        continue
    print(f"\n### {section}\n")
    print("| work | feffects | fastest peer | its time | ratio | MB, ours / peer |")
    print("| --- | --: | --- | --: | --: | --: |")
    for name in chosen:
        ours, peer, theirs = race(cases[name]())
        ratios.append(theirs.seconds / ours.seconds)
        times = f"{duration(ours.seconds)} | {peer} | {duration(theirs.seconds)}"
        memory = f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}"
        print(f"| {name} | {times} | {ratios[-1]:.3g}x | {memory} |", flush=True)
    print(f"\nGeometric mean: {geometric_mean(ratios):.3g}x.")
