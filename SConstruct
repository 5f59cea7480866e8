"""Builds the engine; and on request build/timing-tests, build/peers and build/compile_commands.json."""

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
env.Tool("compilation_db")
env.CompilationDatabase("build/compile_commands.json")
env.SConsignFile("build/signatures")
VariantDir("build/objects", ".", duplicate=False)

timing = env.Object(Glob("build/objects/engine/timing/*.cc"), CXXFLAGS=[*env["CXXFLAGS"], "-O3"])
timing += env.Object("build/objects/engine/analysis/critical_path.cc")
rest = [
    Glob(f"build/objects/engine/{pattern}") for pattern in ("*.cc", "decode/*.cc", "trace/*.cc", "analysis/profile.cc")
]
libraries = [flag.removeprefix("-l") for flag in llvm("--link-shared", "--libs")]
Default(env.Program("build/ciphersim-engine", timing + rest, LIBS=libraries, RPATH=llvm("--libdir")))

env.Program("build/timing-tests", timing + Glob("build/objects/tests/timing/*.cc"), LIBS=["gtest", "gtest_main"])

peers = ["benchmarks/peers.cc", "engine/native/timer.c", "engine/native/invoke.S"]
env.Program("build/peers", [f"build/objects/{source}" for source in peers], LIBS=["crypto++", "crypto"], CFLAGS=["-O2"])
