"""Run by gem5: writes facts.json, which says what kind of gem5 it is."""

import json
import sysconfig
from pathlib import Path

import _m5.core
from m5.defines import buildEnv

facts = {
    "version": getattr(_m5.core, "gem5Version", "of an unknown version"),
    "x86": bool(buildEnv.get("USE_X86_ISA") or buildEnv.get("TARGET_ISA") == "x86"),
    "tracing": bool(getattr(_m5.core, "TRACING_ON", True)),
    "python_headers": sysconfig.get_config_var("INCLUDEPY"),
}
Path("facts.json").write_text(json.dumps(facts))
