"""Compiles programs into objects with names of their own, and runs many of them at once."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from toolchain import Target, built_once, digest, run

HERE = Path(__file__).resolve().parent
FLAGS = ["-w", "-I/usr/include/csmith"]


@dataclass(frozen=True)
class Build:
    """One program as one compiler built it. Its `main` and its table are named after the object."""

    object: Path

    @property
    def entry(self) -> str:
        return f"entry_{self.object.stem}"

    @property
    def table(self) -> str:
        return f"table_{self.object.stem}"


@dataclass(frozen=True)
class Run:
    caller: Build
    # For a calling-convention test, the build whose functions are called.
    callee: Build | None = None
    milliseconds: int = 10_000


def build(source: Path, compiler: list[str], folder: Path) -> Build:
    """Does nothing if `folder` has the object already."""
    result = Build(folder / f"{digest(source.read_bytes(), *compiler)}.o")
    if not result.object.exists():
        partial = result.object.with_suffix(f".{os.getpid()}")
        names = [f"-Dmain={result.entry}", f"-DENTRY={result.entry}", f"-DTABLE={result.table}"]
        run(*compiler, *FLAGS, *names, "-c", source, "-o", partial, timeout=120)
        partial.rename(result.object)
    return result


def outputs(runs: list[Run], target: Target, folder: Path) -> list[str]:
    """What each run prints, and then a line that says how it ended."""
    if not runs:
        return []
    lines = [
        f"RUN({it.caller.entry}, {it.callee.table if it.callee else 'no_table'}, {it.milliseconds})" for it in runs
    ]
    (folder / "runs.h").write_text("\n".join(lines))
    objects = sorted({build.object for it in runs for build in (it.caller, it.callee) if build})
    guard = built_once(HERE / "guard.S", ".o", target.gcc, "-c")
    run(target.gcc, "-static", f"-I{folder}", HERE / "runner.c", guard, *objects, "-o", folder / "batch")
    return run(*target.qemu, folder / "batch").split("\f")[:-1]


def pass_names(minicc: list[str]) -> list[str]:
    return re.findall(r"^  (\S+)", run(*minicc, "--help").split("\nPasses:\n")[1], re.MULTILINE)


def keep(source: Path, report: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, folder / "input.c")
    (folder / "report.txt").write_text(report)
