import random
from collections import Counter

import pytest

from horn_jax import Config
from horn_jax.policies import POLICIES, Editor, anchor_type
from horn_jax.triplets import draw_triplets
from reasoner import InputError
from reasoner.logic import Atom, Var
from reasoner.logic.unification import unify
from reasoner.prover.guide import Lexicon


def lexicon(*arities, constants=200):
    predicates = tuple((f"p{i}", arity) for i, arity in enumerate(arities))
    return Lexicon(predicates, tuple(range(constants)), 10)


def atom(row):
    return Atom(f"p{row[0]}", tuple(Var(f"V{~t}") if t < 0 else t for t in row[1:]))


@pytest.mark.parametrize("balanced", [True, False])
@pytest.mark.parametrize("words", [lexicon(1, 1, 2, 2), lexicon(0, 3, 12), lexicon(2, constants=2)])
def test_every_label_is_checked_by_unification(words, balanced):
    triplets = draw_triplets(words, Config(balanced_triplets=balanced), 3000, "test")
    assert len(triplets) == 3000
    for anchor, positive, negative, _ in triplets:
        assert unify(atom(anchor), atom(positive)) is not None
        assert unify(atom(anchor), atom(negative)) is None
        assert all(len(row) == 1 + words.predicates[row[0]][1] for row in (positive, negative))


@pytest.mark.parametrize(("arity", "mix"), [(2, [0.4, 0.5, 0.1]), (1, [0.4, 0.6, 0])])
def test_the_mix_and_its_fallback(arity, mix):
    triplets = draw_triplets(lexicon(*[arity] * 5), Config(), 6000, "test")
    shares = Counter(triplet.difficulty for triplet in triplets)
    assert [shares[name] / 6000 for name in ("easy", "medium", "hard")] == pytest.approx(
        mix, abs=0.02
    )
    assert set(Counter(triplet.anchor for triplet in triplets).values()) == {20}


@pytest.mark.parametrize(("chance", "share"), [(0, 0.026), (0.15, 0.15 + 0.85 * 0.026)])
def test_repeated_terms(chance, share):
    editor = Editor(lexicon(2), random.Random(0))
    atoms = [editor.atom(chance) for _ in range(20_000)]
    assert sum(a == b for _, a, b in atoms) / len(atoms) == pytest.approx(share, abs=0.007)


def test_with_the_switches_off_partners_are_other_random_atoms():
    config = Config(repeated_terms=False, balanced_triplets=False, triplets_per_anchor=1)
    triplets = draw_triplets(lexicon(*[2] * 20), config, 3000, "test")
    assert {triplet.difficulty for triplet in triplets} == {"random"}
    assert sum(t.anchor[1] == t.anchor[2] for t in triplets) / len(triplets) < 0.04


@pytest.mark.parametrize(
    "anchor", [(2, 0, 1), (2, -1, 0), (2, -1, -2), (2, -1, -1), (2, 0, 0), (0, 0), (0, -1)]
)
def test_each_policy_of_each_anchor_type_can_give_its_label(anchor):
    editor = Editor(lexicon(1, 1, 2, 2), random.Random(0))
    for column, policies in enumerate(POLICIES[anchor_type(anchor)]):
        for policy in policies:
            changed = {editor.apply(policy, anchor) for _ in range(50)} - {anchor}
            assert (column < 2) in {unify(atom(anchor), atom(row)) is not None for row in changed}


def test_a_lexicon_in_which_everything_unifies_is_refused():
    with pytest.raises(InputError, match="nothing to learn"):
        draw_triplets(lexicon(1, constants=1), Config(), 10, "test")
