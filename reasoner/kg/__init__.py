"""Knowledge graphs, the rules that hold in them, and the ranking of missing facts."""

from reasoner.kg.dataset import Dataset
from reasoner.kg.evaluation import evaluate
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.sources import load_dataset

__all__ = ["Dataset", "RuleSet", "evaluate", "load_dataset"]
