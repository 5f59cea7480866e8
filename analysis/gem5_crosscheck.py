"""Cycles and speed-ups in gem5 and in the built-in model, and why they differ."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas

import ciphersim
from ciphersim.kernel.kernels import shipped_folders

CIPHERS = ("3des", "blowfish", "idea", "mars", "rc4", "rc6", "rijndael", "twofish")
MACHINES = ("base", "4w", "4w+", "8w+")
EVERY_KERNEL_ON = "4w"
LATENCY_SWEEPS = {
    "blowfish/ext": "op.sbox.latency",
    "idea/ext": "op.mulmod.latency",
    "rijndael/aesni": "op.aesenc.latency",
}
LATENCIES = (2, 4, 8)
LARGE = 0.05
BOTH = ("builtin", "gem5")
# gem5 does these things differently. Each has the back ends and the settings that take the difference away. Those that
# need no run of gem5 come first.
CAUSES: dict[str, tuple[Sequence[str], dict[str, Any]]] = {
    "gem5's loads pass stores whose addresses are unknown": (["builtin"], {"memory.disambiguation": "perfect"}),
    "gem5 has no TLB misses": (["builtin"], {"tlb.miss_latency": 0}),
    "gem5 drops prefetches, writes back what set-up stored, and has no TLB misses": (
        BOTH,
        {"memory.prefetcher": "none", "memory.bus_cycles": 0, "tlb.miss_latency": 0},
    ),
    "gem5 fetches one cache line a cycle": (
        ["gem5"],
        {f"cache.{name}.line_bytes": 128 for name in ("l1i", "l1d", "l2")},
    ),
    "gem5 frees window and queue entries later": (["gem5"], {"core.window": 512, "core.load_store_queue": 512}),
    "gem5's caches are indexed by physical address": (["gem5"], {"cache.l1d.ways": 16, "cache.l1i.ways": 16}),
}


def study(
    output: Path,
    machine: Sequence[str] = MACHINES,
    bytes: int | str = 4096,
    seed: int = 0,
    jobs: int | None = None,
    gem5: Path | None = None,
) -> None:
    options: dict[str, Any] = {"bytes": bytes, "seed": seed, "jobs": jobs, "gem5": gem5}
    rows = ciphersim.run(CIPHERS, machine=machine, backend=BOTH, output=output / "runs", **options)
    variants = [f"{cipher}/{variant}" for cipher in CIPHERS for variant in ("stock", "ext")]
    switch = {"gem5.microcode": True}
    microcode = ciphersim.run(
        variants, machine=machine, backend="gem5", set=switch, output=output / "microcode", **options
    )
    rest = [name for name in shipped_folders() if name not in CIPHERS or EVERY_KERNEL_ON not in machine]
    others = ciphersim.run(rest, machine=EVERY_KERNEL_ON, backend=BOTH, output=output / "others", **options)
    both = pandas.concat([rows, others, microcode.assign(backend="gem5_microcode")])
    cycles = both.pivot(index=["kernel", "machine"], columns="backend", values="cycles")
    refused = cycles[cycles.gem5.isna()].index.get_level_values("kernel")
    cycles = cycles.dropna(subset="gem5")
    ciphers = cycles.loc[pandas.MultiIndex.from_frame(rows[["kernel", "machine"]].drop_duplicates())]
    speedups = pandas.concat(
        {cipher: ciphers.loc[f"{cipher}/stock"] / ciphers.loc[f"{cipher}/ext"] for cipher in CIPHERS}
    )
    speedups = speedups.rename_axis(["cipher", "machine"])
    slopes = _slopes(options)
    for table in (cycles, speedups, slopes):
        table["difference"] = table.gem5 / table.builtin - 1

    report = ciphersim.Report(output, "gem5 against the built-in model")
    report.text(
        f"Every output was verified in gem5 {microcode.gem5_version.iloc[0]}. A difference is gem5's value over the "
        "built-in model's, less one. gem5_microcode is gem5 without the plug-in's corrections to stock instructions."
    )
    every_kernel = cycles[cycles.index.get_level_values("machine") == EVERY_KERNEL_ON][["builtin", "gem5"]]
    tables = {"cycles": ciphers, "speed-up": speedups, "slope": slopes}
    tables[f"cycles of every kernel on {EVERY_KERNEL_ON}"] = every_kernel
    report.table("summary", _summary(tables), "Absolute differences. The first two are of Burke's eight ciphers.")
    report.text(f"gem5 refuses these variants: {', '.join(refused)}.")
    report.heading("Speed-ups")
    report.table("speedups", speedups, "ext over stock, on the same machine.")
    report.heading("Large differences")
    report.text(
        f"For each difference in cycles above {LARGE:.0%}, each known cause was taken out in turn, until one closed "
        "three quarters of the gap. The table names the one that closed most, if it closed at least half, and the "
        "difference that then remained."
    )
    report.table("causes", _causes(cycles[cycles.difference.abs() > LARGE], options), "Measured causes.")
    report.heading("Latency sweeps")
    report.table("slopes", slopes, f"Cycles added by each cycle of latency on 4w, fitted at {LATENCIES}.")
    report.heading("Cycles")
    report.table("cycles", cycles, "The measured call.")
    report.heading("What gem5 was given instead")
    report.table("approximations", rows.groupby("machine")[["approximations"]].first(), "By machine.")
    report.table("rows", both.reset_index(drop=True), "Every row, with the folder of its stats.txt.", shown=False)
    report.provenance(machine, [seed], {"bytes": bytes})
    report.write()


def _summary(tables: dict[str, pandas.DataFrame]) -> pandas.DataFrame:
    lines = []
    for name, table in tables.items():
        for backend in table.columns.intersection(["gem5", "gem5_microcode"]):
            sizes = (table[backend] / table.builtin - 1).abs().dropna()
            lines.append(
                {"of": name, "backend": backend, "rows": len(sizes), "mean": sizes.mean(), "most": sizes.max()}
            )
    return pandas.DataFrame(lines)


def _slopes(options: dict[str, Any]) -> pandas.DataFrame:
    slopes = {}
    for kernel, key in LATENCY_SWEEPS.items():
        rows = ciphersim.sweep(kernel, backend=BOTH, vary={key: LATENCIES}, **options)
        slopes[kernel, key] = {
            name: part.cycles.cov(part[key]) / part[key].var() for name, part in rows.groupby("backend")
        }
    return pandas.DataFrame(slopes).T.rename_axis(["kernel", "key"])


def _causes(large: pandas.DataFrame, options: dict[str, Any]) -> pandas.DataFrame:
    lines = []
    for row in large.reset_index().to_dict("records"):
        remaining = {}
        for cause, (backends, settings) in CAUSES.items():
            changed = ciphersim.run(row["kernel"], machine=row["machine"], backend=backends, set=settings, **options)
            cycles = row | dict(zip(changed.backend, changed.cycles, strict=True))
            remaining[cause] = cycles["gem5"] / cycles["builtin"] - 1
            if abs(remaining[cause]) <= abs(row["difference"]) / 4:
                break
        cause, rest = min(remaining.items(), key=lambda item: abs(item[1]))
        line = {key: row[key] for key in ("kernel", "machine", "difference")}
        found = abs(rest) <= abs(row["difference"]) / 2
        lines.append(line | ({"cause": cause, "remaining": rest} if found else {"cause": "none of those tried"}))
    return pandas.DataFrame(lines)
