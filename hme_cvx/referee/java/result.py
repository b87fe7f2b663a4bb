"""The results of an audit."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from hme_cvx.arrays import Floats
from hme_cvx.problem import Problem
from hme_cvx.referee.java.options import Options

_VERDICTS = {True: "passes", False: "fails", None: "cannot be verified"}


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """One model's distance from the optimum of the problem that Maxent was solving.

    A gain is Maxent's regularised training gain, in nats: the amount by which the penalised log
    likelihood Q′ exceeds that of the uniform density, or of the bias grid if there is one.

    Attributes
    ----------
    problem : Problem
        The problem that Maxent was solving, with all of its candidate features.
    coef : ndarray of shape (1, n_features)
        Maxent's coefficients on that problem's features.
    gain : float
        Maxent's gain, recomputed from its coefficients.
    unregularized_gain : float
        Maxent's gain before the penalty is subtracted.
    optimal_gain : float
        The supremum of the gain over all coefficients; infinite if the gain is unbounded.
    gap : float
        A bound on how far ``optimal_gain`` can be below the true supremum.
    tol : float
        The largest ``excess`` that passes.
    passed : bool or None
        True if the excess is proved to be at most ``tol``, and false if it is proved to be more.
        It is None if the excess is more, but rests on options that no file confirms.
    options : Options
        The run's options, as attributes with Maxent's names.
    feature_classes : tuple of str
        The classes of feature in use for this species, such as "linear" and "hinge".
    categorical : tuple of str
        The names of the categorical variables.
    n_background : int
        How many of the problem's points are background points. The rest are added samples.
    results_file : Path or None
        Maxent's results file, if it was needed to check the options against.
    model : Path
        The ``.lambdas`` file.
    log_file : Path or None
        The run's log, if one records this model.
    release : str or None
        The release of Maxent that the log names.
    notes : tuple of str
        Remarks on the data and the result, such as which rows were left out.
    """

    problem: Problem
    coef: Floats
    gain: float
    unregularized_gain: float
    optimal_gain: float
    gap: float
    tol: float
    passed: bool | None
    options: Options
    feature_classes: tuple[str, ...]
    categorical: tuple[str, ...]
    n_background: int
    results_file: Path | None
    model: Path
    log_file: Path | None
    release: str | None
    notes: tuple[str, ...]

    @property
    def species(self) -> str:
        """The name of the species or replicate, as Maxent spells it in the names of its files."""
        return self.problem.classes[0]

    @property
    def excess(self) -> float:
        """The amount by which Maxent's gain falls short of the optimal gain."""
        return self.optimal_gain - self.gain

    @property
    def verdict(self) -> str:
        """``passed`` in words: "passes", "fails" or "cannot be verified"."""
        return _VERDICTS[self.passed]

    def __repr__(self) -> str:
        return f"<Audit of {self.species!r}: excess {self.excess:.3g}, {self.verdict}>"


@dataclass(frozen=True)
class Unverified:
    """A model in an output folder whose problem could not be rebuilt. This is not a failure.

    Attributes
    ----------
    model : Path
        The ``.lambdas`` file.
    reason : str
        What is wrong or missing, and what would settle it.
    """

    model: Path
    reason: str

    @property
    def species(self) -> str:
        """The name of the model's file, without its suffix."""
        return self.model.stem

    @property
    def passed(self) -> None:
        """None, since the model neither passes nor fails."""
        return None

    @property
    def verdict(self) -> str:
        """The words "cannot be verified"."""
        return _VERDICTS[None]
