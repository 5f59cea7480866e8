"""Builds the engine; and on request the programs of C++ tests, build/peers and build/compile_commands.json."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from SCons.Script import CacheDir, Default, Environment, Exit, Glob, VariantDir

# The first is the tested one. The engine is known not to compile against 23.
LLVM_VERSIONS = range(19, 23)
LLVM_PARTS = ("x86asmparser", "x86disassembler", "object", "debuginfodwarf")


def require(present, message):
    if not present:
        print(f"ciphersim: {message}")
        Exit(2)


def llvm(*options):
    return subprocess.check_output([llvm_config, *options], text=True).split()


def llvm_version(program):
    return int(subprocess.check_output([program, "--version"], text=True).partition(".")[0])


def find_llvm_config():
    """Prefers the tested version, then the system's default, and then the nearest later one."""
    tested, last = LLVM_VERSIONS[0], LLVM_VERSIONS[-1]
    names = [f"llvm-config-{tested}", "llvm-config", *(f"llvm-config-{number}" for number in range(tested + 1, 41))]
    if "LLVM_CONFIG" in os.environ:
        names = [os.environ["LLVM_CONFIG"]]
    advice = f"install the package llvm-{tested}-dev, or set LLVM_CONFIG"
    refused = []
    for program in filter(None, map(shutil.which, names)):
        version = llvm_version(program)
        if version in LLVM_VERSIONS:
            if version != tested:
                print(f"ciphersim: using {program}; LLVM {version} is untested, and {tested} is the tested one")
            return program
        refused.append(f"{program} is LLVM {version}")
    found = ", ".join(refused) or "LLVM is missing"
    return require(False, f"{found}, and the engine needs one from {tested} to {last}: {advice}")


def has_header(name):
    command = [compiler, "-E", "-xc++", "-isystem", *llvm("--includedir"), "-"]
    test = f"#if !__has_include(<{name}>)\n#error\n#endif\n"
    return subprocess.run(command, input=test, text=True, capture_output=True).returncode == 0


require((platform.system(), platform.machine()) == ("Linux", "x86_64"), "it runs on Linux on x86_64 only")
compiler = os.environ.get("CXX", "g++")
require(shutil.which(compiler), f"the C++ compiler {compiler} is missing: install the package g++, or set CXX")
llvm_config = find_llvm_config()
require(has_header("llvm/MC/MCInst.h"), f"the headers of {llvm_config} are missing: install the package llvm-19-dev")
require(
    Path(*llvm("--libdir"), "libLLVMMC.a").exists(),
    "LLVM's static libraries are missing: install the package llvm-19-dev, or on Fedora llvm-static",
)
require(has_header("nlohmann/json.hpp"), "nlohmann/json.hpp is missing: install the package nlohmann-json3-dev")
CacheDir(os.environ.get("CIPHERSIM_BUILD_CACHE"))

env = Environment(
    ENV={name: os.environ[name] for name in ("PATH", "PYTHONPATH", "PYTHONNOUSERSITE") if name in os.environ},
    CXX=compiler,
    CXXFLAGS=["-std=c++20", "-O2", "-fPIE", "-Wall", "-Wextra", "-isystem", *llvm("--includedir")],
    CPPPATH=["#", "#engine", "#engine/include", "#build/generated"],
    LINKFLAGS=["-pie", "-Wl,--gc-sections"],
    LIBPATH=llvm("--libdir"),
)
env.Tool("compilation_db")
env["COMPILATIONDB_PATH_FILTER"] = "*.o"
env.CompilationDatabase("build/compile_commands.json")
env.SConsignFile("build/signatures")
VariantDir("build/objects", ".", duplicate=False)

# The machine keys are declared in Python, and the timing model reads them as the members of generated structs.
declarations = Glob("ciphersim/machine/*.py") + Glob("ciphersim/support/*.py")
generate_keys = [[sys.executable, "-B", "-m", "ciphersim.machine.header", "$TARGET"]]
env.Command("build/generated/timing/machine_keys.h", declarations, generate_keys)


def write_includes(target, source, env):
    Path(target[0].abspath).write_text(source[0].read())


def unified(name, *patterns, exclude=()):
    """Returns one source that includes these, so that the libraries' headers, which take most time, are read once."""
    files = [file for pattern in patterns for file in Glob(f"build/objects/{pattern}", exclude=list(exclude))]
    env.Object(files)  # These are not built. They give an editor each file's command.
    text = "".join(f'#include "{file.srcnode().path}"\n' for file in files)
    return env.Command(f"build/unified/{name}.cc", env.Value(text), write_includes)


timing_source = unified("timing", "engine/timing/*.cc", "engine/analysis/critical_path.cc")
timing = env.Object(timing_source, CXXFLAGS=[*env["CXXFLAGS"], "-O3"])
decode, emulation = (env.Object(unified(name, f"engine/{name}/*.cc")) for name in ("decode", "emulation"))
host = env.Object("build/objects/engine/trace/host.cc")
timer = env.Object(
    [f"build/objects/engine/native/{source}" for source in ("timer.c", "invoke.S")], CFLAGS=["-O2", "-fPIE"]
)
rest = unified("main", "engine/*.cc") + Glob("build/objects/engine/analysis/profile.cc")
rest += unified("trace", "engine/trace/*.cc", exclude=["build/objects/engine/trace/host.cc"])
rest += [unified(name, f"engine/{name}/*.cc") for name in ("dataflow", "rewriting", "snippet")]
# Loading the shared LLVM would take a third of a 4 KB simulation's time. Every distribution has the two compressors.
libraries = [flag.removeprefix("-l") for flag in llvm("--link-static", "--libs", *LLVM_PARTS)]
libraries += [":libz.so.1", ":libzstd.so.1"]
Default(env.Program("build/ciphersim-engine", timing + decode + emulation + host + timer + rest, LIBS=libraries))

# The engine as a whole cannot run under ASan, whose shadow memory lies where the guest's buffers do.
sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
checked = env.Clone()
checked.Append(CXXFLAGS=["-O1", "-D_GLIBCXX_ASSERTIONS", *sanitizers], LINKFLAGS=sanitizers)
tested = checked.Object(timing_source, OBJSUFFIX=".checked")
checked.Program(
    "build/timing-tests", tested + unified("timing_tests", "tests/timing/*.cc"), LIBS=["gtest", "gtest_main"]
)

cases = env.Object(unified("emulation_tests", "tests/emulation/*.cc"), CXXFLAGS=[*env["CXXFLAGS"], "-O1"])
cases += env.Object("build/objects/tests/emulation/host.S")
env.Program("build/emulation-tests", cases + decode + emulation + host, LIBS=[*libraries, "gtest", "gtest_main"])

env.Program("build/peers", ["build/objects/benchmarks/peers.cc", timer], LIBS=["crypto++", "crypto"])
