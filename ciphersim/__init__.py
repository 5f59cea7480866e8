"""What would this instruction, or this machine, do for this cipher?

The names listed here are the public interface. The package's modules are not.
"""

from ciphersim.api import run, sweep
from ciphersim.errors import KernelError, UsageError

__all__ = ["KernelError", "UsageError", "run", "sweep"]
