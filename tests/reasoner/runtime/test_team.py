from hypothesis import given
from hypothesis import strategies as st

from reasoner.runtime.team import divide


@given(st.lists(st.integers(0, 100)), st.lists(st.integers(1, 8), min_size=1, max_size=4))
def test_each_task_goes_to_one_member_and_none_ends_more_than_a_task_late(loads, cores):
    shares = divide(dict(enumerate(loads)), cores)
    assert sorted(task for share in shares for task in share) == list(range(len(loads)))
    ends = [sum(loads[task] for task in share) / n for share, n in zip(shares, cores, strict=True)]
    assert max(ends) - min(ends) <= max(loads, default=0) + 1e-6


def test_more_cores_take_more_tasks():
    assert list(map(len, divide(dict.fromkeys(range(12), 0), [1, 3]))) == [3, 9]
