"""Compiles every family of kernels with Mesa's compilers for real GPUs, and executes nothing.

It reports spills, compile time and the memory that the driver really takes. It fails if map,
reduce, matmul or convolution spills, or if a tensor of 1 MiB or more takes over 1.25 times its
bytes. The probes of arithmetic fail where nothing executes, so the shaders are those for a driver
with no fused fma.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import unpack

HERE = Path(__file__).resolve().parent
MUST_NOT_SPILL = ("map", "reduce", "matmul", "convolution")
MAX_MEMORY_RATIO = 1.25
# A sort of 64 MiB has its result and scratch of that size. The rest is shared memory.
MAX_SORT_RATIO = 3


@dataclass
class Driver:
    shim: str
    # Debian builds some of the shims for arm64 only.
    architecture: str
    # The number of the kernel driver's command that makes a buffer.
    allocation_command: int
    variables: dict[str, str]
    # Patterns for the line that ends a shader's statistics, and for spills in or before that
    # line. A match counts as the number in its group or, with no group, as one.
    statistics: str = r"spills:fills"
    spills: str = r"(\d+):\d+ spills:fills"


DRIVERS = {
    "radeonsi": Driver(
        "amdgpu",
        "amd64",
        0,
        {"AMDGPU_GPU_ID": "navi21", "AMD_DEBUG": "cs,ps,stats"},
        statistics="Shader Stats",
        spills=r"(?:Spilled|PrivMem) VGPRs: (\d+)",
    ),
    "asahi": Driver("asahi", "amd64", 5, {}),
    "freedreno": Driver(
        "freedreno",
        "amd64",
        2,
        {"FD_GPU_ID": "630", "IR3_SHADER_DEBUG": "cs,fs", "MESA_LOG_LEVEL": "debug"},
        statistics="max_waves",
        spills=r"\bstp\.",
    ),
    "v3d-pi4": Driver("v3d", "arm64", 2, {"V3D_GPU_ID": "42"}),
    "v3d-pi5": Driver("v3d", "arm64", 2, {"V3D_GPU_ID": "71"}),
    "panfrost": Driver("panfrost", "arm64", 5, {"PAN_GPU_ID": "a867"}),
}


@dataclass
class Findings:
    renderer: str = ""
    # The spills of each shader that a case was the first to need.
    spills: dict[str, list[int]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    memory_ratios: dict[int, float] = field(default_factory=dict)
    sort_ratio: float = 0


def build_watcher(architecture: str, folder: str) -> Path:
    library = Path(folder, "watch_driver.so")
    headers = unpack.system(architecture) / "usr" / "include"
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", f"-idirafter{headers}", "-o", str(library)]
    compiler = f"{unpack.TRIPLETS[architecture]}-gcc"
    subprocess.run([compiler, *flags, HERE / "watch_driver.c"], check=True)
    return library


def run(driver: Driver, pattern: str, verbose: bool) -> tuple[int, list[str]]:
    """The exit status, and the lines of stderr."""
    shim = unpack.libraries(driver.architecture) / f"lib{driver.shim}_noop_drm_shim.so"
    with tempfile.TemporaryDirectory() as folder:
        variables = driver.variables | {
            "DRIVER_PRELOAD": f"{build_watcher(driver.architecture, folder)}:{shim}",
            "DRIVER_ALLOCATION_COMMAND": str(driver.allocation_command),
            "MESA_SHADER_CACHE_DISABLE": "true",
            # Under qemu, compiling NumPy's Python again would take longer than the shaders.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPATH": str(unpack.ROOT),
            "TENSORPY_CPU_FORWARD_THRESHOLD": "0",
            "TENSORPY_HOST_FALLBACK": "raise",
        }
        lines = []
        with subprocess.Popen(
            [unpack.python(driver.architecture), HERE / "compile_kernels.py", pattern],
            env=os.environ | variables,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            for line in process.stderr or ():
                lines.append(line)
                if verbose:
                    print(line, end="", flush=True)
    return process.returncode, lines


def read_findings(driver: Driver, log: list[str]) -> Findings:
    findings = Findings()
    spills: list[int] = []
    count = 0
    for line in log:
        if not line.startswith('{"'):
            matches = re.finditer(driver.spills, line)
            count += sum(int(match[1]) if match.groups() else 1 for match in matches)
            if re.search(driver.statistics, line):
                spills.append(count)
                count = 0
            continue
        facts = json.loads(line)
        if "renderer" in facts:
            findings.renderer = f"{facts['renderer']}, at level {facts['level']}"
        elif "case" in facts:
            findings.spills[facts["case"]] = spills
            findings.seconds[facts["case"]] = facts["seconds"]
        elif "tensor_bytes" in facts:
            findings.memory_ratios[facts["tensor_bytes"]] = facts["ratio"]
        elif "sort_ratio" in facts:
            findings.sort_ratio = facts["sort_ratio"]
        spills = []
    return findings


def by_family(findings: Findings) -> dict[str, list[str]]:
    families = defaultdict(list)
    for case in findings.spills:
        families[case.split()[0]].append(case)
    return families


def print_findings(findings: Findings) -> None:
    print(f"  {findings.renderer}\n  {'family':<12}{'shaders':>8}{'seconds':>9}  most spills")
    for family, cases in by_family(findings).items():
        shaders = sum(len(findings.spills[case]) for case in cases)
        seconds = sum(findings.seconds[case] for case in cases)
        most = {case.partition(" ")[2]: max(findings.spills[case], default=0) for case in cases}
        spills = ", ".join(f"{case} {count}" for case, count in most.items() if count)
        print(f"  {family:<12}{shaders:>8}{seconds:>9.1f}  {spills or 0}")
    ratios = sorted(findings.memory_ratios.values())
    span = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
    print(f"  real memory over a tensor's bytes, at {len(ratios)} sizes from 1 to 64 MiB: {span}")
    if findings.sort_ratio:
        print(f"  allocated for a sort of 64 MiB: {findings.sort_ratio:.1f}x")


def find_faults(findings: Findings) -> list[str]:
    faults = []
    for family, cases in by_family(findings).items():
        # Silence must not pass for success, should a driver word its statistics differently.
        if not any(findings.spills[case] for case in cases):
            faults.append(f"the compiler gave no statistics for {family}")
        if family in MUST_NOT_SPILL:
            faults += [f"{case} spills" for case in cases if any(findings.spills[case])]
    for size, ratio in findings.memory_ratios.items():
        if ratio > MAX_MEMORY_RATIO:
            faults.append(f"a tensor of {size} bytes takes {ratio:.3f} times that")
    if min(findings.memory_ratios.values()) < 1:
        faults.append("the driver's allocations were not seen")
    if findings.sort_ratio > MAX_SORT_RATIO:
        faults.append(f"a sort allocates {findings.sort_ratio:.1f} times its input")
    return faults


def check(name: str, pattern: str = "", verbose: bool = False) -> bool:
    """Prints the driver's figures, and its faults. True if it has none."""
    print(name, flush=True)
    driver = DRIVERS[name]
    status, log = run(driver, pattern, verbose)
    if status:
        faults = [f"it ended with status {status}, after this:\n{''.join(log[-20:])}"]
    else:
        findings = read_findings(driver, log)
        print_findings(findings)
        faults = find_faults(findings)
    for fault in faults:
        print(f"  FAILED: {fault}")
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", action="append", choices=DRIVERS, help="may be repeated")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only the cases that match")
    parser.add_argument("--verbose", action="store_true", help="print all the statistics")
    options = parser.parse_args()
    names = options.only or DRIVERS
    if failed := [name for name in names if not check(name, options.k, options.verbose)]:
        sys.exit(f"Failed on: {'  '.join(failed)}")


if __name__ == "__main__":
    main()
