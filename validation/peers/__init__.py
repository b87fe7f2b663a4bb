"""The solvers on the scoreboard. None is a dependency of the package."""
