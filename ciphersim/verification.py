"""Checking a kernel against its known answers, and against its reference on random keys and lengths."""

import itertools
import math
import random
from collections.abc import Iterator

from ciphersim.errors import UsageError
from ciphersim.execution import blaming, check_output, kernel_outputs, reference_outputs
from ciphersim.harness import Case
from ciphersim.kernels import Kernel, Manifest

# Every short length, where unrolled loops have their tails, and some long ones.
SHORT_BLOCK_COUNTS = range(1, 19)
LONG_CASES = 6
MAX_BYTES = 5000
MAX_COMBINATIONS = 64


def verify(kernel: Kernel, seed: int) -> dict[str, object]:
    """Checks the kernel with every combination of its parameters' values. Returns what was checked."""
    manifest = kernel.manifest
    if manifest is None or not (manifest.reference or manifest.vectors):
        raise UsageError(f"{kernel.name} has no reference and no known answers to verify it against")
    known = list(_known_answers(manifest))
    cases = [case for case, _, _ in known] + (list(random_cases(manifest, seed)) if manifest.reference else [])
    expected = [(answer, f"the known answer '{source}'") for _, answer, source in known]
    with blaming(kernel.name):
        if reference := reference_outputs(kernel, cases):
            with blaming("its reference"):
                for output, (answer, source) in zip(reference, expected, strict=False):
                    check_output(output, answer, source)
            expected += [(output, "the reference") for output in reference[len(known) :]]

    changes = _configurations(kernel)
    for change in changes:
        with blaming(" with ".join([kernel.name, *(f"kernel.{name}={value}" for name, value in change.items())])):
            outputs = kernel_outputs(kernel.configured(change), cases)
            for case, output, (answer, source) in zip(cases, outputs, expected, strict=True):
                action = "decrypting" if case.decrypts else "encrypting"
                with blaming(f"{action} {len(case.data)} bytes with the key {case.key.hex()}"):
                    check_output(output, answer, source)
    return {
        "kernel": kernel.name,
        "known_answers": len(known),
        "random_cases": len(cases) - len(known),
        "configurations": len(changes),
        "verified": True,
    }


def _configurations(kernel: Kernel) -> list[dict[str, int]]:
    """Every combination; or, where there are too many, the defaults and each other value alone."""
    axes = [[(name, value) for value in kernel.choices[name]] for name in kernel.parameters]
    if math.prod(map(len, axes)) <= MAX_COMBINATIONS:
        return [dict(combination) for combination in itertools.product(*axes)]
    return [{}, *(dict([setting]) for axis in axes for setting in axis[1:])]


def random_cases(manifest: Manifest, seed: int) -> Iterator[Case]:
    source = random.Random(seed)
    most_blocks = max(MAX_BYTES // manifest.block_bytes, 1)
    for blocks in [*SHORT_BLOCK_COUNTS, *(source.randint(1, most_blocks) for _ in range(LONG_CASES))]:
        for decrypts in (False, True):
            key = source.randbytes(source.choice(manifest.key_bits) // 8)
            yield Case(
                source.randbytes(blocks * manifest.block_bytes), key, source.randbytes(manifest.nonce_bytes), decrypts
            )


def _known_answers(manifest: Manifest) -> Iterator[tuple[Case, bytes, str]]:
    for vector in manifest.vectors:
        yield Case(vector.plaintext, vector.key, vector.nonce), vector.ciphertext, vector.source
        yield Case(vector.ciphertext, vector.key, vector.nonce, decrypts=True), vector.plaintext, vector.source
