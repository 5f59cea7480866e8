"""The memoised timing walk against the plain one, on real kernels. tests/timing has the same on random programs."""

import pytest

from ciphersim.backends.builtin.simulation import simulate
from ciphersim.execute.request import make_request
from ciphersim.support import paths
from ciphersim.sweeps.plan import plan_rows

MACHINES = ["4w", "8w+", "westmere", "skylake", "icelake", "zen3", "zen5"]


def both_walks(kernel, size, machines, **switches):
    """Returns the engine's results for each machine, memoised and plain. All machines time the first one's trace."""
    measurements = [row.measurement for row in plan_rows(make_request([kernel], machine=machines, bytes=size))]
    workload, timed = measurements[0].workload, [measurement.machine for measurement in measurements]
    calls = [simulate(workload, timed, timed[0].isa, memoised=memoised, **switches)[1] for memoised in (True, False)]
    return [call["machines"] for call in calls]


@pytest.mark.parametrize(
    ("kernel", "size"),
    [("blowfish/ext", 8192), ("rc4/stock", 16384), ("sha256/stock", 8192), ("aes-gcm/aesni", 65536)],
)
def test_memoisation_changes_no_count(kernel, size):
    memoised, plain = both_walks(kernel, size, MACHINES)
    assert sum(result.pop("replayed_micro_ops") for result in memoised) > 0
    assert sum(result.pop("replayed_micro_ops") for result in plain) == 0
    assert memoised == plain


def test_code_that_mispredicts_often_is_replayed_on_a_real_core():
    (memoised,), (plain,) = both_walks(str(paths.ROOT / "benchmarks" / "insertion_sort.c"), 16384, ["skylake"])
    assert memoised.pop("replayed_micro_ops") > memoised["statistics"]["micro_ops"]  # The warm-up has as many again.
    assert plain.pop("replayed_micro_ops") == 0
    assert memoised == plain


def test_a_profile_is_the_same_after_a_memoised_warm_up():
    (memoised,), (plain,) = both_walks("blowfish/stock", 2048, ["4w"], profiled=True)
    assert memoised.pop("replayed_micro_ops") > plain.pop("replayed_micro_ops")
    assert memoised == plain


def test_a_call_that_is_timed_beside_its_execution_loses_no_block(loop):
    # Both long calls fill several batches of the trace, and the short ones none.
    kernel = loop("imul %rax, %rax\nimul %rax, %rax")
    short, less_short, long, longer = (
        both_walks(kernel, size, ["4w"])[0][0]["cycles"] for size in (1000, 2000, 500_000, 700_000)
    )
    assert (less_short - short) * 200 == longer - long
    assert long - short == (less_short - short) * 499
