"""Running the C++ engine, which takes a JSON request and leaves a JSON answer."""

import json
import signal
import tempfile
from pathlib import Path
from typing import Any

from ciphersim.isa.instructions import InstructionSet
from ciphersim.support import paths
from ciphersim.support.children import run_child
from ciphersim.support.errors import KernelError, LacksInstructionError, NeedsSimulatorError, UsageError


def engine_path() -> Path:
    if not paths.ENGINE.exists():
        raise UsageError(f"the engine is not built: run `{paths.ROOT / 'dev'} true`")
    return paths.ENGINE


def ask_engine(command: str, instructions: InstructionSet, folder: Path | None = None, **request: Any) -> Any:
    """Runs one command of the engine in `folder`, and returns its answer."""
    request |= {"command": command, "extensions": instructions.for_engine()}
    request.setdefault("as_on_processors", instructions.as_on_processors)
    with tempfile.TemporaryDirectory(prefix="ciphersim-") as scratch:
        question, answer = Path(scratch, "request.json"), Path(scratch, "answer.json")
        question.write_text(json.dumps(request, default=str))
        process = run_child([engine_path(), question, answer], folder, builds=command == "assemble")
        if process.returncode == 0:
            try:
                return json.loads(answer.read_text())
            except ValueError:
                raise UsageError(f"{answer} was cut short; the disk may be full") from None
    if process.returncode < 0 and command == "assemble":  # LLVM aborts on some mistakes.
        raise UsageError(process.stderr.strip())
    if process.returncode < 0:
        raise KernelError(f"crashed with {signal.Signals(-process.returncode).name}")
    errors = {1: KernelError, 3: NeedsSimulatorError, 4: LacksInstructionError}
    raise errors.get(process.returncode, UsageError)(process.stderr.strip())
