"""Knowledge graphs, the rules that hold in them, and the prediction of missing facts."""

from typing import TYPE_CHECKING, Any

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.files.sources import load_dataset
from reasoner.kg.files.user_rules import read_rules
from reasoner.kg.prediction.answers import Prediction
from reasoner.kg.prediction.audit import Suspect
from reasoner.kg.prediction.curation import Missing
from reasoner.kg.prediction.duplicates import Duplicate
from reasoner.kg.prediction.evaluation import evaluate
from reasoner.kg.prediction.explanation import Reason
from reasoner.kg.prediction.predictor import Check, Predictor
from reasoner.kg.prediction.probability.calibrating import calibrate
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.prediction.ranked.results import Answer
from reasoner.kg.rules.rule_set import RuleSet

if TYPE_CHECKING:
    from reasoner.kg.fitting.rulebook import select_rulebook
    from reasoner.run.run import load_predictor

__all__ = [
    "Answer",
    "Calibration",
    "Check",
    "Dataset",
    "Duplicate",
    "Missing",
    "Prediction",
    "Predictor",
    "Reason",
    "RuleSet",
    "Suspect",
    "calibrate",
    "evaluate",
    "load_dataset",
    "load_predictor",
    "read_rules",
    "select_rulebook",
]


def __getattr__(name: str) -> Any:
    if name == "select_rulebook":  # Predicting must not wait for SciPy's optimisers.
        from reasoner.kg.fitting.rulebook import select_rulebook

        return select_rulebook
    if name == "load_predictor":  # It opens a `Run`, which is built on this package.
        from reasoner.run.run import load_predictor

        return load_predictor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
