"""Run the benchmarks: all of them, or the parts that are named."""

import argparse

from validation.bench import breadth, fastest, growth, peers, proofs, rasters, robustness
from validation.bench.timing import machine
from validation.common import DATA, publish

PARTS = {
    "fastest": fastest.fastest,
    "narrow": peers.narrow,
    "wide": peers.wide,
    "conic": peers.conic,
    "small": peers.small,
    "maxnet": peers.maxnet,
    "cross-validation": peers.cross_validation,
    "proofs": proofs.proofs,
    "rasters": rasters.rasters,
    "growth": growth.growth,
    "zero-widths": growth.zero_widths,
    "cores": growth.cores,
    "extremes": growth.extremes,
    "rate": growth.rate,
    "breadth": breadth.breadth,
    "robustness": robustness.robustness,
}
NEED_DATA = ("fastest", "narrow", "wide", "conic", "maxnet", "cross-validation", "proofs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    publish("bench-machine", machine())
    for name in names:
        print(f"## {name}\n", flush=True)
        if name in NEED_DATA and not (DATA / "nceas").is_dir():
            print("Not run: it needs the nceas folder under HME_CVX_DATA.\n")
        elif (table := PARTS[name]()) is not None:
            publish(f"bench-{name}", table)


if __name__ == "__main__":
    main()
