"""The whole method, stage by stage."""

import zlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from horn_jax.config import Config
from horn_jax.embedding import train_encoder
from horn_jax.examples import collect_examples
from horn_jax.heuristics import validated, with_usage
from horn_jax.networks import TABLE_WIDTH
from horn_jax.queries import draw_queries, other_queries
from horn_jax.scoring import train_scorer
from horn_jax.triplets import as_features, draw_triplets
from reasoner.errors import InputError, LimitError
from reasoner.hooks import Hooks
from reasoner.logic.terms import Atom
from reasoner.prover.guide import Guide, Lexicon
from reasoner.prover.program import Program
from reasoner.runtime.parts import run_once

MAX_FEATURES = 2**20


def learn(
    program: Program,
    config: Config | None = None,
    *,
    queries: Sequence[Atom] | None = None,
    validation: Sequence[Atom] | None = None,
    hooks: Hooks | None = None,
) -> Guide:
    """Trains a guide for a program.

    Args:
        config: Its settings that are None become those of `Config.for_program(program)`.
        queries: Goals like those that the guide will meet. By default they are drawn from what
            the program derives.
        validation: Other such goals, which choose the heuristic, or that the guide steps aside.
        hooks: Shows progress, and stores and restores checkpoints.
    """
    config, hooks = (config or Config()).resolved(program), hooks or Hooks()
    lexicon = Lexicon.of(program, config.num_variables)
    if lexicon.num_features > MAX_FEATURES:
        raise LimitError(
            f"constants times the highest arity is {lexicon.num_features:,}; the limit is"
            f" {MAX_FEATURES:,}, a table of {MAX_FEATURES * TABLE_WIDTH * 4 >> 30} GiB"
        )
    if queries is None:
        queries = draw_queries(program, config.num_queries, config.seed).train
    if validation is None:
        validation = other_queries(program, queries, config.num_queries, config.seed)
    # Examples are in the program's own numbers, which a new directive can change.
    numbering = zlib.crc32(str([program.rows, program.encode(queries)[0]]).encode())
    collect = partial(collect_examples, program, queries, config)
    if not (examples := run_once(hooks, "examples", collect, numbering)):
        raise InputError("no clause matches a training query, so a guide has nothing to learn")

    def draw() -> np.ndarray:
        return as_features(lexicon, draw_triplets(lexicon, config, config.triplets, "train"))

    triplets = run_once(hooks, "triplets", draw)
    encoder = train_encoder(lexicon, triplets, config, hooks)
    guide = train_scorer(program, encoder, examples, config, hooks)
    return validated(with_usage(guide, program, queries, hooks), program, validation, hooks)
