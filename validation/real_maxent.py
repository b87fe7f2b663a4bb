"""Run releases of Java Maxent on small synthetic data with many options, and audit every model.

Run ``python -m validation.real_maxent JAR...``, which fails if a model cannot be verified. Each run
is asked to converge tightly, so nearly all should pass. ``--fixtures`` writes the few runs that the
tests keep.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed

from hme_cvx.referee.java import audit_folder
from validation.common import ROOT, markdown_table, publish

FIXTURES = ROOT / "tests" / "referee" / "maxent"
QUIET = "-z -a -r nowarnings noplots nopictures nooutputgrids"
MOST_ITERATIONS = 20_000
TIGHT = f"maximumiterations={MOST_ITERATIONS} convergencethreshold=1e-12"
OUTCOMES = "pass", "fail, at the limit on iterations", "fail, stopped sooner", "cannot be verified"
TABLE, GRIDS = "-s swd.csv -e background.csv -t soil -N close", "-s sites.csv -e layers -t soil"
BIAS = "biasfile=bias.asc biastype=3"
NAMES, SHAPE = ("rain", "soil", "temp"), (10, 14)

# A drawn run takes one choice from some of these groups.
CHOICES = [
    ["nohinge", "noquadratic", "nolinear", "threshold=true -A", "-A", "nothreshold noproduct -A"],
    [
        "-b 2.5",
        "-b 0.5",
        "-b 3 beta_lqp=0.001 beta_hinge=0.9",
        "beta_threshold=0.4 beta_categorical=0",
    ],
    ["l2lqthreshold=30", "hingethreshold=5", "lq2lqptthreshold=12", "dosqrtcat"],
    ["noremoveduplicates", "addallsamplestobackground", "noaddsamplestobackground", "nodoclamp"],
    ["replicates=3", "replicates=2 bootstrap", "replicates=2 subsample -X 30", "-X 25"],
    ["-N temp", "-E wren", "jackknife", "responsecurves", "perspeciesresults", "threads=2"],
    ["parallelupdatefrequency=10", "logfile=run.log", "verbose", "raw", "nocachefeatures"],
]
GRID_CHOICES = [
    ["maximumbackground=60", "maximumbackground=90 randomseed", "nocache", "-s swd.csv"],
    [BIAS, "factorbiasout=bias.asc"],
]
# The runs that the tests keep: the release, and the options.
KEPT = {
    "table": ("3.4.4", f"{TABLE} -E wren"),
    "linear-and-quadratic": ("3.4.4", f"{TABLE} -E wren nohinge -b 2"),
    "stopped": ("3.4.4", f"{TABLE} -E wren nohinge -m 3"),
    "not-added": ("3.4.4", f"{TABLE} -E wren noaddsamplestobackground -A dosqrtcat -b 2"),
    "bootstrap": ("3.4.4", f"{TABLE} -E wren nohinge replicates=2 bootstrap noremoveduplicates"),
    "merged-knots": ("3.4.4", f"{TABLE} -N close -E wren -A threshold=true -b 0.3 -m 100"),
    "single-precision": ("3.4.1", f"{TABLE} -E wren -X 25"),
    "fixed-floor": ("3.3.3k", f"{TABLE} -E wren -A nohinge -b 9 beta_lqp=0.001 responsecurves"),
    "lower-floor": ("3.3.3a", f"{GRIDS} -E wren nohinge beta_lqp=0 beta_categorical=9 {BIAS}"),
    "drawn": ("3.4.4", f"{GRIDS} nohinge maximumbackground=60 factorbiasout=bias.asc"),
    "null": ("3.4.4", f"{GRIDS} -E wren nohinge -b 99"),
    "clock-seed": ("3.4.4", f"{GRIDS} -E wren nohinge maximumbackground=60 randomseed"),
    "listed": (
        "3.3.3",
        f"{GRIDS} -E wren nohinge maximumbackground=60 randomseed writebackgroundpredictions",
    ),
}


def write_inputs(folder: Path, seed: int = 0):
    """Write grids and tables with gaps, repeated sites, and samples that are off the grid."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(SHAPE)
    layers = {
        "rain": (3 * columns + rng.normal(0, 6, SHAPE)).round(1),
        "soil": rng.integers(1, 5, SHAPE).astype(float),
        "temp": (20 - rows + rng.normal(0, 2, SHAPE)).round(2),
        "bias": rng.uniform(0.2, 3, SHAPE).round(2),
    }
    (folder / "layers").mkdir(parents=True)
    header = "ncols {1}\nnrows {0}\nxllcorner 100\nyllcorner -5\ncellsize 0.5\nNODATA_value -9999"
    for name, values in layers.items():
        values[rng.random(SHAPE) < 0.02] = -9999
        path = folder / ("layers" if name in NAMES else "") / f"{name}.asc"
        np.savetxt(path, values, "%g", header=header.format(*SHAPE), comments="")
    table = np.column_stack([layers[name].ravel() for name in NAMES])
    # Values this close to their neighbours make Maxent merge knots.
    close = (1.2345 + table[:, 0].clip(0, 45) * 4e-6 + rng.random(len(table)) * 2e-5).round(7)
    centres = np.column_stack([100.25 + columns.ravel() / 2, -0.25 - rows.ravel() / 2])
    table = np.column_stack([table, close])
    lines = {"background": [["background", *row] for row in np.hstack([centres, table])[::2]]}
    lines["swd"], lines["sites"] = [], [["owl", 90.0, 0.0]]
    for species, count, best in (("owl", 30, 28), ("wren", 12, 8)):
        odds = np.exp(-(((table[:, 0].clip(0) - best) / 9) ** 2)) * (1 + (table[:, 1] == 2))
        for cell in rng.choice(len(table), count, p=odds / odds.sum()):
            site = (centres[cell] + rng.integers(-1, 2, 2) / 10).round(2)
            lines["swd"].append([species, *site, *table[cell]])
            lines["sites"].append([species, *site])
    for name, body in lines.items():
        head = ["species", "x", "y", *NAMES, "close"][: len(body[0])]
        text = "".join(",".join(map(str, line)) + "\n" for line in (head, *body))
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")


def run_maxent(jar: Path, folder: Path, name: str, options: str) -> Path:
    """Run Maxent in ``folder``, and return its output folder. ``-E`` leaves a species out."""
    (folder / name).mkdir()
    command = ["java", "-Djava.awt.headless=true", "-cp", jar.resolve(), "density.MaxEnt"]
    words = f"-o {name} {QUIET} {TIGHT} {options}".split()
    subprocess.run([*command, *words], cwd=folder, capture_output=True, timeout=600, check=False)
    return folder / name


def release_of(jar: Path) -> str:
    command = ["java", "-Djava.awt.headless=true", "-cp", jar, "density.MaxEnt", "printversion"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]


def drawn_options(seed: int) -> str:
    rng = np.random.default_rng(seed)
    groups = CHOICES + GRID_CHOICES * (seed % 2)
    words = " ".join(rng.choice(group) for group in groups if rng.random() < 0.5)
    if seed % 2 and re.search("randomseed|bootstrap|subsample", words):
        words += " writebackgroundpredictions"
    return f"{GRIDS if seed % 2 else TABLE} {words}"


def try_one(jar: Path, seed: int):
    """Audit one drawn run, and print any model that does not pass."""
    with TemporaryDirectory() as folder:
        write_inputs(Path(folder), seed)
        output = run_maxent(jar, Path(folder), "out", drawn_options(seed))
        results = audit_folder(output) if any(output.glob("*.lambdas")) else []
        outcomes = [(outcome(result), getattr(result, "excess", 0.0)) for result in results]
    for result, (kind, _) in zip(results, outcomes, strict=True):
        if not result.passed:
            print(jar, seed, drawn_options(seed), result, kind, sep="\n  ", file=sys.stderr)
    return outcomes


def outcome(result) -> str:
    if result.passed is not False:
        return OUTCOMES[0 if result.passed else 3]
    own_part = re.search(rf"(?s)\n{result.species}: \n.*?Resulting", result.log_file.read_text())[0]
    return OUTCOMES[1 if f"\n{MOST_ITERATIONS}: time" in own_part else 2]


def write_fixtures(jars):
    """Keep only the files that the audit reads, without the paths of this machine."""
    shutil.rmtree(FIXTURES, ignore_errors=True)
    write_inputs(FIXTURES)
    for name, (release, options) in KEPT.items():
        output = run_maxent(jars[release], FIXTURES, name, options)
        needed = r"\.lambdas|\.log|backgroundPredictions"
        needed += "|samplePredictions" * bool(re.search("-X|replicates", options))
        needed += "|sampleAverages" * (name == "null")
        needed += "|maxentResults" * (name in ("linear-and-quadratic", "stopped"))
        for path in output.iterdir():
            if not re.search(needed, path.name):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        log = output / "maxent.log"
        log.write_text(log.read_text().replace(f"{FIXTURES}/", ""), encoding="utf-8")
    (FIXTURES / "layers" / "maxent.cache" / "rain.mxe").rename(FIXTURES / "rain.mxe")
    for cache in list(FIXTURES.rglob("maxent.cache")):
        shutil.rmtree(cache)


def main(argv=None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jars", nargs="+", type=Path, metavar="JAR")
    parser.add_argument("--runs", type=int, default=30, help="for each release")
    parser.add_argument("--fixtures", action="store_true")
    args = parser.parse_args(argv)
    jars = {release_of(jar): jar for jar in args.jars}
    if args.fixtures:
        write_fixtures(jars)
        return 0
    rows = []
    for index, (release, jar) in enumerate(jars.items()):
        seeds = range(index * args.runs, (index + 1) * args.runs)
        runs = Parallel(-1)(delayed(try_one)(jar, seed) for seed in seeds)
        models = [model for run in runs for model in run]
        counts = Counter(verdict for verdict, _ in models)
        outcomes = [counts[verdict] for verdict in OUTCOMES]
        largest = max(excess for _, excess in models)
        rows.append([release, sum(map(bool, runs)), len(models), *outcomes, f"{largest:.0e}"])
    header = ["release", "runs", "models", *OUTCOMES, "largest excess"]
    publish("real-maxent", markdown_table(header, rows))
    return int(any(row[-2] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
