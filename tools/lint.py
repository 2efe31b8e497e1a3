"""Runs every linter on the project's files, or on those named. `./dev lint` installs the linters and calls this."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from namesakes import has_no_namesakes
from tidy import Tidy

ROOT = Path(__file__).resolve().parent.parent


def project_files(folder: Path) -> list[Path]:
    """Walks the tree and not git's index, so that new files and unpacked archives are checked too."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if (name == ".ci" or not name.startswith(".")) and not Path(parent, name, "CMakeCache.txt").exists()
        ]
        found += [Path(parent, name) for name in names]
    return sorted(path for path in found if path.is_file())


def is_shell_script(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".sh"
    with path.open("rb") as file:
        first_line = file.readline(100).rstrip()
    return first_line.startswith(b"#!") and first_line.endswith((b"/sh", b"bash"))


def passes(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{command[0]}: {len(files)} files", flush=True)
    return subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--clang-format", required=True)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders")
    options = parser.parse_args()

    files: list[Path] = []
    for path in options.paths:
        if not path.exists():
            parser.error(f"there is no file or folder '{path}'")
        files += project_files(path.resolve()) if path.is_dir() else [path.resolve()]
    cpp = [path for path in files if path.suffix in (".cpp", ".h")]
    python = [path for path in files if path.suffix == ".py"]
    typed = [path for path in python if not path.name.endswith("_test.py")]
    tidy = Tidy(options.clang_tidy, ROOT, options.build.resolve(), options.cache / "tidy")

    results = {
        "clang-format": passes([options.clang_format, "--dry-run", "--Werror"], cpp),
        "namesakes": has_no_namesakes(cpp),
        "shellcheck": passes(["shellcheck", "--external-sources"], [path for path in files if is_shell_script(path)]),
        "ruff check": passes(["ruff", "check", "--quiet", "--no-cache"], python),
        "ruff format": passes(["ruff", "format", "--quiet", "--no-cache", "--diff"], python),
        "mypy": passes(["mypy", "--strict", "--ignore-missing-imports", f"--cache-dir={options.cache}/mypy"], typed),
        "clang-tidy": tidy.passes([path for path in cpp if path.suffix == ".cpp"]),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
