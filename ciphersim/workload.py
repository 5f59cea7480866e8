"""One measurement's kernel and input, and the sequence of calls that every back end makes with them."""

import dataclasses
import hashlib
import random
from collections.abc import Sequence
from typing import Any

from ciphersim.errors import UsageError
from ciphersim.execution import check_output, default_instruction_limit, reference_outputs
from ciphersim.harness import Case, Mode, Script
from ciphersim.kernels import Kernel


@dataclasses.dataclass(frozen=True)
class Workload:
    kernel: Kernel
    message_bytes: int
    seed: int = 0
    data: bytes | None = None  # instead of random bytes
    cold: bool = False
    max_instructions: int | None = None

    def __post_init__(self) -> None:
        block_bytes = self.kernel.manifest.block_bytes if self.kernel.manifest else 1
        if self.message_bytes % block_bytes:
            raise UsageError(
                f"{self.kernel.name}: bytes = {self.message_bytes} is not a multiple of its {block_bytes}-byte block"
            )

    @property
    def phase(self) -> str:
        return str(self.kernel.value("phase")) if self.kernel.manifest else "encrypt"

    @property
    def instruction_limit(self) -> int:
        return self.max_instructions or default_instruction_limit(self.message_bytes)

    def case(self) -> Case:
        """What the measured call gets. It depends on the seed and the sizes alone, so all variants get the same."""
        case = self._random_case("measured")
        return case if self.data is None else dataclasses.replace(case, data=self.data)

    def script(self, simulated: bool) -> Script:
        script = Script(self.kernel, self.message_bytes, simulated)
        self.write_calls(script)
        return script

    def write_calls(self, script: Script) -> None:
        """Set-up, the warm-up on other contents, and the measured call."""
        manifest = self.kernel.manifest
        case, other = self.case(), self._random_case("warm-up")
        measures_setup = self.phase == "setup"
        if not measures_setup:
            other = dataclasses.replace(case, data=other.data)
            script.give(case)
            script.call(setup=True)
        if not self.cold:
            script.give(other)
            script.call(measures_setup, Mode.WARM_UP)
            script.give(case)
            if manifest and manifest.stateful and not measures_setup:
                script.call(setup=True)
        elif measures_setup:
            script.give(case)
        script.call(measures_setup, Mode.MEASURED)
        if measures_setup:
            script.call(setup=False)  # the only way to check a key schedule is to use it
        script.keep_output()

    def checked_rows(self, output: bytes, instructions: int, cycle_counts: Sequence[float]) -> list[dict[str, Any]]:
        """The fields that all back ends' rows have, for each count. A wrong output is an error."""
        case = self.case()
        expected = reference_outputs(self.kernel, [case])
        if expected is not None:
            check_output(output, expected[0], "the reference")
        size = max(len(case.key), 1) if self.phase == "setup" else self.message_bytes
        digest = hashlib.sha256(output).hexdigest()
        return [
            {
                "bytes": size,
                "cycles": cycles,
                "cycles_per_byte": cycles / size,
                "instructions": instructions,
                "ipc": instructions / cycles,
                "output_sha256": digest,
                "verified": None if expected is None else True,
            }
            for cycles in cycle_counts
        ]

    def _random_case(self, purpose: str) -> Case:
        def draw(part: str, size: int) -> bytes:
            return random.Random(f"{self.seed} {purpose} {part}").randbytes(size)

        data = draw("data", self.message_bytes)
        if self.kernel.manifest is None:
            return Case(data)
        key = draw("key", self.kernel.value("key_bits") // 8)
        return Case(data, key, draw("nonce", self.kernel.manifest.nonce_bytes), self.phase == "decrypt")
