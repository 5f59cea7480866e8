"""Builds the engine. `scons build/timing-tests` builds the timing model's unit tests."""

import os
import shutil
import subprocess

from SCons.Script import Default, Environment, Exit, Glob, VariantDir

llvm_config = os.environ.get("LLVM_CONFIG") or shutil.which("llvm-config-19") or shutil.which("llvm-config")
if not llvm_config:
    print("LLVM 19 is missing: install llvm-19-dev, or set LLVM_CONFIG")
    Exit(2)


def llvm(*options):
    return subprocess.check_output([llvm_config, *options], text=True).split()


env = Environment(
    ENV={"PATH": os.environ["PATH"]},
    CXX=os.environ.get("CXX", "g++"),
    CXXFLAGS=["-std=c++20", "-O2", "-fPIE", "-Wall", "-Wextra", "-isystem", *llvm("--includedir")],
    CPPPATH=["#engine", "#engine/include"],
    LINKFLAGS=["-pie"],
    LIBPATH=llvm("--libdir"),
)
env.SConsignFile("build/signatures")
VariantDir("build/objects", ".", duplicate=False)

timing = env.Object(Glob("build/objects/engine/timing/*.cc"))
rest = [Glob(f"build/objects/engine/{pattern}") for pattern in ("*.cc", "decode/*.cc", "trace/*.cc")]
libraries = [flag.removeprefix("-l") for flag in llvm("--link-shared", "--libs")]
Default(env.Program("build/ciphersim-engine", timing + rest, LIBS=libraries, RPATH=llvm("--libdir")))

env.Program("build/timing-tests", timing + Glob("build/objects/tests/timing/*.cc"), LIBS=["gtest", "gtest_main"])
