"""The Python interface, which mirrors the commands of the same names."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ciphersim.plan import Request
from ciphersim.runner import run_request

if TYPE_CHECKING:
    import pandas

Name = str | os.PathLike[str]
Names = Name | Iterable[Name]


def run(*kernels: Names, **options: Any) -> "pandas.DataFrame":
    """Measures each kernel on each machine and back end, and returns one row for each.

    It takes the options of :func:`sweep`, apart from ``vary``.
    """
    return sweep(*kernels, vary={}, **options)


def sweep(
    *kernels: Names,
    vary: Mapping[str, str | Iterable[Any]],
    machine: Names = (),
    backend: str | Iterable[str] = (),
    set: Mapping[str, Any] | None = None,
    bytes: int | str | None = None,
    input: Name | None = None,
    seed: int = 0,
    cold: bool = False,
    cpu: int | None = None,
    baseline: Name | None = None,
    max_instructions: int | None = None,
    jobs: int | None = None,
) -> "pandas.DataFrame":
    """Measures each kernel on each machine and back end at every combination of the varied values.

    :param kernels: ``name/variant``, a name alone, a kernel folder or a source file; or lists of them.
    :param vary: for each key, its values: a list, a range, or text such as ``"1..8"``.
    :param machine: one or more names or TOML files; ``4w`` by default.
    :param backend: ``builtin`` (the default), ``native``, or both.
    :param set: machine keys and ``kernel.`` parameters to override.
    :param bytes: the message's length; 4096 by default.
    :param input: a file to use as the message.
    :param seed: chooses the key, the nonce and the message.
    :param cold: skips the warm-up call.
    :param cpu: the core for native runs.
    :param baseline: ``KERNEL[@MACHINE]``; adds the column ``speedup``.
    :param max_instructions: the limit on one call.
    :param jobs: how many simulations run at once; by default one for each core.
    :raises UsageError: for a mistake in the call or in a file.
    :raises KernelError: when a kernel crashes, runs away or computes a wrong result.
    """
    import pandas  # slow to import, and the command line does without it

    request = Request(
        kernels=[name for names in kernels for name in _names(names)],
        machines=_names(machine),
        backends=_names(backend),
        settings=set or {},
        vary=vary,
        size=bytes,
        input=None if input is None else Path(input),
        seed=seed,
        cold=cold,
        cpu=cpu,
        baseline=None if baseline is None else os.fspath(baseline),
        max_instructions=max_instructions,
        jobs=jobs,
    )
    return pandas.DataFrame(run_request(request))


def _names(names: Names) -> list[str]:
    return [os.fspath(names)] if isinstance(names, str | os.PathLike) else [os.fspath(name) for name in names]
