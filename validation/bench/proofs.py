"""The cost of an exact proof, and of verifying it with the standalone checker."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import hme_cvx
from hme_cvx import examples, referee
from hme_cvx.certificate import checker
from validation.bench.timing import seconds, shown
from validation.benchmark_problems import NARROW
from validation.common import markdown_table


def row(name, problem, digits):
    began = time.perf_counter()
    proof = hme_cvx.prove(problem, digits)
    proving = time.perf_counter() - began
    with TemporaryDirectory() as folder:
        paths = Path(folder, "problem.json"), Path(folder, "proof.json")
        referee.write_problem(problem, paths[0])
        referee.write_proof(proof, paths[1])
        command = [sys.executable, "-I", "-S", checker.__file__, *paths]
        verifying = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        size = f"{paths[1].stat().st_size / 1000:,.0f} kB"
    return [name, digits, shown(proving), shown(verifying), size]


def proofs():
    hme_cvx.prove(examples.die())  # loads the libraries
    rows = [row("two birds on 100 points", examples.birds(), digits) for digits in (50, 1000)]
    rows.append(row(NARROW[0].name, NARROW[0].arrays().problem(), 8))
    return markdown_table(["problem", "digits", "prove", "verify", "proof file"], rows)
