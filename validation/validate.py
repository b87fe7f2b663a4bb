"""Run every check of the theory."""

from validation import agreement, duality, figure3, guarantees, posterior
from validation.checking import main

CHECKS = (agreement, duality, guarantees, figure3, posterior)


def run(quick):
    failures = []
    for check in CHECKS:
        print(f"## {check.__doc__}\n", flush=True)
        failures += [f"{check.__name__}: {failure}" for failure in check.run(quick)]
    print(f"{len(failures)} failed" if failures else "All checks passed.")
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
