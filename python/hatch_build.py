"""Builds the Go engine into the wheel."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EngineHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building context-bench needs Go 1.26 or later on PATH; a built wheel installs without")
        self.scratch = tempfile.TemporaryDirectory()
        name = "context-bench" + (".exe" if os.name == "nt" else "")
        editable = version == "editable"
        binary = (Path(self.root, "python", "context_bench", "bin") if editable else Path(self.scratch.name)) / name
        subprocess.run(
            ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", str(binary), "./cmd/context-bench"],
            cwd=self.root,
            env={**os.environ, "CGO_ENABLED": "0"},
            check=True,
        )
        if not editable:
            build_data["force_include"][str(binary)] = f"context_bench/bin/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
