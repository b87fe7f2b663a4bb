"""The peers in R, which read and write the problem and answer files."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from hme_cvx.referee import suite
from validation.peers.entrant import Attempt, Entrant, is_species_model

SCRIPT = Path(__file__).with_name("peers.R")


def r_version(package):
    if shutil.which("Rscript") is None:
        return None
    query = f"library(jsonlite); cat(format(packageVersion('{package}')))"
    found = subprocess.run(["Rscript", "-e", query], capture_output=True, text=True, timeout=60)
    return found.stdout if found.returncode == 0 else None


def r_attempts(package, cases):
    with TemporaryDirectory() as problems, TemporaryDirectory() as answers:
        paths = suite.export(problems, cases)
        subprocess.run(["Rscript", SCRIPT, package, problems, answers], check=True, timeout=600)
        found = [json.loads((Path(answers) / path.name).read_bytes()) for path in paths]
    return [Attempt(answer, answer["seconds"]) for answer in found]


def glmnet_takes(case):
    return "box" in case.tags and "means" not in case.tags and case.problem.counts.all()


def _entrant(package, takes):
    return Entrant(package, partial(r_version, package), takes, partial(r_attempts, package))


ENTRANTS = (
    _entrant("glmnet", glmnet_takes),
    _entrant("maxnet", is_species_model),
)
