"""Knowledge graphs, the rules that hold in them, and the prediction of missing facts."""

from reasoner.kg.calibration import Calibration, calibrate
from reasoner.kg.dataset import Dataset
from reasoner.kg.evaluation import evaluate
from reasoner.kg.explanation import Reason
from reasoner.kg.prediction import Prediction, Predictor
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.sources import load_dataset
from reasoner.kg.user_rules import read_rules

__all__ = [
    "Calibration",
    "Dataset",
    "Prediction",
    "Predictor",
    "Reason",
    "RuleSet",
    "calibrate",
    "evaluate",
    "load_dataset",
    "read_rules",
]
