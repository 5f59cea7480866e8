from pathlib import Path


def has_feature(flag):
    return flag in Path("/proc/cpuinfo").read_text().split()
