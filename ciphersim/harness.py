"""Writing the script of steps that an image's harness carries out. engine/guest/protocol.h is the other side."""

import dataclasses
import enum
import struct
from pathlib import Path

from ciphersim.errors import KernelError
from ciphersim.kernels import Kernel

PAGE_BYTES = 4096
SPARE_BYTES = 4096
CALL_VERSION = 1

# The arguments are at the same addresses on every back end.
CALL = 0x8000_0000
MESSAGE = CALL + 0x40
PARAMETERS = CALL + 0x100
KEY = CALL + 0x400
NONCE = CALL + 0x800
INPUT = CALL + PAGE_BYTES

Step = enum.IntEnum("Step", "MAP WRITE CLEAR READ CALL SIMULATE TIME MARK", start=0)
Function = enum.IntEnum("Function", "CS_SETUP CS_RUN KERNEL_SETUP KERNEL", start=0)
Mode = enum.IntEnum("Mode", "UNTIMED WARM_UP MEASURED", start=0)


@dataclasses.dataclass(frozen=True)
class Case:
    """What a kernel is given."""

    data: bytes
    key: bytes = b""
    nonce: bytes = b""
    decrypts: bool = False


class Script:
    def __init__(self, kernel: Kernel, most_bytes: int, simulated: bool, marked: bool = False) -> None:
        """The engine makes `simulated` calls; `marked` ones are for gem5."""
        self._kernel = kernel
        self._call_step = Step.SIMULATE if simulated else Step.MARK if marked else Step.CALL
        self._buffer_bytes = -(-(most_bytes + SPARE_BYTES) // PAGE_BYTES) * PAGE_BYTES
        self._output = INPUT + self._buffer_bytes
        self._parts: list[bytes] = []
        self._lengths: list[int] = []
        self._bytes = 0
        self._step(Step.MAP, CALL, PAGE_BYTES + 2 * self._buffer_bytes)

    def give(self, case: Case) -> None:
        """Puts the case in place, and zeros in the output."""
        self._bytes = size = len(case.data)
        parameters = list(self._kernel.parameters.values())
        phase = 2 if case.decrypts else 1
        call = (CALL_VERSION, phase, KEY, len(case.key), MESSAGE, 1, PARAMETERS, len(parameters))
        message = (INPUT, size, self._output, size, NONCE, len(case.nonce), NONCE, 0)
        self._write(CALL, struct.pack("<16Q", *call, *message))
        self._write(PARAMETERS, struct.pack(f"<{len(parameters)}q", *parameters))
        self._write(KEY, case.key)
        self._write(NONCE, case.nonce)
        self._write(INPUT, case.data)
        self._step(Step.CLEAR, self._output, self._buffer_bytes)

    def call(self, setup: bool, mode: Mode = Mode.UNTIMED) -> None:
        self._invoke(self._call_step, setup, mode)

    def time(self, setup: bool) -> None:
        self._invoke(Step.TIME, setup, Mode.MEASURED)

    def keep_output(self) -> None:
        self._lengths.append(self._bytes)
        self._step(Step.READ, self._output, self._bytes)

    def save(self, folder: Path) -> None:
        with (folder / "script").open("wb") as file:
            file.writelines(self._parts)

    def outputs(self, folder: Path) -> list[bytes]:
        """What each `keep_output` kept, after the script has run in `folder`."""
        if not (folder / "finished").exists():
            raise KernelError("ended the program instead of returning")
        with (folder / "output").open("rb") as file:
            return [file.read(length) for length in self._lengths]

    def _invoke(self, step: Step, setup: bool, mode: Mode) -> None:
        if self._kernel.manifest is not None:
            self._step(step, CALL, function=Function.CS_SETUP if setup else Function.CS_RUN, mode=mode)
        else:
            function = Function.KERNEL_SETUP if setup else Function.KERNEL
            self._step(step, self._output, INPUT, self._bytes, function=function, mode=mode)

    def _write(self, address: int, data: bytes) -> None:
        self._step(Step.WRITE, address, len(data))
        self._parts.append(data)

    def _step(self, step: Step, first: int, second: int = 0, third: int = 0, function: int = 0, mode: int = 0) -> None:
        self._parts.append(struct.pack("<6Q", step, function, mode, first, second, third))
