import argparse
import importlib
import json

import yaml

from benchmarks.page import record
from benchmarks.setup import machine

NAMES = "fairseq commands decoding training electra batches readers corpus scale refresh quality faults".split()

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--quick", action="store_true", help="corpus only: leave out the two runs on 1 GB")
    parser.add_argument("--record", action="store_true", help="keep the figures for docs/benchmarks.md")
    arguments = parser.parse_args()
    options = {"quick": arguments.quick} if arguments.name == "corpus" else {}
    figures = {**importlib.import_module(f"benchmarks.{arguments.name}").run(**options), "machine": machine()}
    if arguments.record:
        record(arguments.name + "_gpu" * (figures.get("device", "cpu") != "cpu"), figures)
    print(json.dumps(figures, indent=1) if arguments.json else yaml.safe_dump(figures, sort_keys=False))
