"""Carrying a script out: under the engine, or directly on this processor."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ciphersim.execute.harness import Batch, Case, Script, buffer_bytes
from ciphersim.kernel.kernels import Kernel
from ciphersim.machine.processor import DEFAULT_ISA, HOST, Isa, lower_isa
from ciphersim.support.children import run_child
from ciphersim.support.errors import KernelError, UsageError
from ciphersim.support.quiet import taking_turns
from ciphersim.toolchain.engine import ask_engine
from ciphersim.toolchain.images import kernel_image, kernel_semantics

# A kernel sees only this, as under the engine, because libc and OpenSSL change their code for some variables and files.
ENVIRONMENT = "OPENSSL_CONF=/dev/null"
# The stack is as large as under the engine, or else as large as the user may make it.
RAISE_STACK_LIMIT = f"ulimit -s {128 << 10} || ulimit -s $(ulimit -H -s)"
UNTIMED_INSTRUCTIONS = ("cpuid", "rdtsc", "rdtscp", "xgetbv")


def default_instruction_limit(message_bytes: int) -> int:
    return 100_000_000 + 1000 * message_bytes


@dataclasses.dataclass(frozen=True)
class Outcome:
    outputs: list[bytes]
    answer: Any  # This is the engine's answer, or the native timer's samples.
    # The engine also tells which system calls it refused, and what the kernel read from outside its arguments.
    refused_calls: Sequence[str] = ()
    outside_inputs: Sequence[str] = ()
    # These two are of the measured call: how often it made each system call, and its other instructions with no timing.
    system_calls: Mapping[str, int] = dataclasses.field(default_factory=dict)
    untimed_instructions: Sequence[str] = ()
    warm_up_calls: int = 0
    warm_up_warning: str = ""
    # After a longer warm-up, this is the output that a single warm-up call led to.
    earlier_output: bytes | None = None

    @classmethod
    def of(cls, outputs: list[bytes], answer: Mapping[str, Any]) -> Self:
        """Reads the engine's answer."""
        call = answer["measured"][-1] if answer["measured"] else {"system_calls": {}, "mnemonics": {}}
        untimed = [mnemonic for mnemonic in UNTIMED_INSTRUCTIONS if mnemonic in call["mnemonics"]]
        return cls(outputs, answer, answer["refused_calls"], answer["inputs"], call["system_calls"], untimed)

    @property
    def call_fields(self) -> dict[str, int]:
        """Every simulated row has these fields."""
        return {"warm_up_calls": self.warm_up_calls, "system_calls": sum(self.system_calls.values())}

    @property
    def warnings(self) -> list[str]:
        refused, made, untimed = map(", ".join, (self.refused_calls, self.system_calls, self.untimed_instructions))
        texts = [
            refused and f"the engine refused system calls ({refused}), so the code may take another path natively",
            made and f"the cycles leave out the operating system's work for system calls ({made})",
            untimed and f"instructions that take far longer on a real processor are timed as plain ones ({untimed})",
            self.warm_up_warning,
        ]
        return list(filter(None, texts))


def run_simulated(
    kernel: Kernel,
    script: Script,
    limit: int,
    machines: Sequence[dict[str, Any]] = (),
    isa: Isa | None = DEFAULT_ISA,
    **switches: Any,
) -> Outcome:
    """Runs the script under the engine.

    With no `isa`, the kernel sees this computer's processor. The switches are those of engine/main.cc.
    """
    image, semantics = kernel_image(kernel), kernel_semantics(kernel)
    with folder_with(script) as folder, taking_turns(alone=False):
        answer = ask_engine(
            "simulate",
            kernel.build.instructions,
            folder,
            image=image,
            semantics=semantics,
            machines=machines,
            processor=lower_isa(isa) if isa else HOST,
            instruction_limit=limit,
            **switches,
        )
        return Outcome.of(script.outputs(folder), answer)


def run_natively(image: Path, script: Script, limit: int, cpu: int | None = None) -> Outcome:
    # This is ample for every call that a script makes to use its whole instruction limit.
    limit_seconds = 20 + limit // 100_000_000
    with folder_with(script) as folder, pinned(cpu):
        program = folder / "image"
        program.symlink_to(image)  # `env` would take a path with = in it for a setting.
        try:
            command = f"{RAISE_STACK_LIMIT}; exec env -i {ENVIRONMENT} ./{program.name}"
            process = run_child(["sh", "-c", command], folder, limit_seconds)
        except subprocess.TimeoutExpired:
            raise KernelError(f"ran past the limit of {limit_seconds} s; --max-instructions raises it") from None
        if process.returncode < 0:
            raise KernelError(f"crashed with {signal.Signals(-process.returncode).name}")
        samples = folder / "samples"
        return Outcome(script.outputs(folder), samples.read_bytes() if samples.exists() else None)


def kernel_outputs(kernel: Kernel, calls: Sequence[Case | Batch], **switches: Any) -> list[bytes]:
    """Returns what the kernel makes of each case or batch, under the engine and without timing."""
    return run_simulated(kernel, *script_for(kernel, calls, simulated=True), **switches).outputs


def check_output(actual: bytes, expected: bytes, against: str) -> None:
    if len(actual) != len(expected):
        raise KernelError(f"wrong output: it has {len(actual)} bytes, but {against} has {len(expected)}")
    if actual != expected:
        at = next(at for at, (ours, theirs) in enumerate(zip(actual, expected, strict=True)) if ours != theirs)
        raise KernelError(f"wrong output: byte {at} is 0x{actual[at]:02x}, but {against} has 0x{expected[at]:02x}")


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Starts the message of any error with `name`."""
    try:
        yield
    except (KernelError, UsageError) as error:
        raise type(error)(f"{name}: {error}") from None


def script_for(kernel: Kernel, calls: Sequence[Case | Batch], simulated: bool) -> tuple[Script, int]:
    """Returns a script with set-up and one call for each case or batch, and its instruction limit."""
    batches = [[call] if isinstance(call, Case) else call for call in calls]
    most_bytes = max(buffer_bytes(kernel, batch) for batch in batches)
    script = Script(kernel, most_bytes, simulated)
    for batch in batches:
        script.give(*batch)
        script.call(setup=True)
        script.call(setup=False)
        script.keep_output()
    return script, default_instruction_limit(most_bytes)


@contextlib.contextmanager
def folder_with(script: Script) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ciphersim-") as folder:
        script.save(Path(folder))
        yield Path(folder)


@contextlib.contextmanager
def pinned(cpu: int | None) -> Iterator[None]:
    """Pins the calling thread, and with it any child that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed if cpu is None else {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
