"""Writes the man page and bash's completions from `stepwell --help`, so that they cannot fall behind it."""

import gzip
import re
import subprocess
import sys
from pathlib import Path


def output_of(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def verbatim(text: str) -> str:
    lines = text.rstrip().replace("\\", r"\e").replace("-", r"\-").split("\n")
    return ".nf\n" + "".join(f"\\&{line}\n" for line in lines) + ".fi\n"


def man_page(version: str, overview: str, helps: dict[str, str]) -> str:
    head = f'.TH STEPWELL 1 "" "{version}"\n.SH NAME\nstepwell \\- see how a program is lowered to the GPU\n'
    commands = "".join(f".SS stepwell {name}\n{verbatim(text)}" for name, text in helps.items())
    tail = ".SH SEE ALSO\nThe manual is in /usr/share/doc/stepwell.\n"
    return f"{head}.SH DESCRIPTION\n{verbatim(overview)}.SH COMMANDS\n{commands}{tail}"


def completions(helps: dict[str, str]) -> str:
    cases = ""
    for name, text in helps.items():
        flags = [flag for found in re.findall(r"^  (-\S+)", text, re.MULTILINE) for flag in found.split(",")]
        cases += f"    {name}) words='{' '.join(flags)}' ;;\n"
    return f"""\
_stepwell() {{
  local words='' word=${{COMP_WORDS[COMP_CWORD]}}
  case ${{COMP_WORDS[1]}} in
{cases}  esac
  [[ $word == -* ]] || words=''
  [[ $COMP_CWORD != 1 ]] || words='{" ".join(helps)} --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _stepwell stepwell
"""


def main(programs: Path, folder: Path) -> None:
    stepwell = programs / "stepwell"
    overview = output_of(stepwell, "--help")
    names = re.findall(r"^  (\w+) ", overview.split("Commands:\n")[1].split("\n\n")[0], re.MULTILINE)
    helps = {name: output_of(stepwell, name, "--help") for name in names}
    helps["ide"] = output_of(programs / "stepwell-ide", "--help")
    page = man_page(output_of(stepwell, "--version").strip(), overview, helps)
    folder.mkdir(exist_ok=True)
    (folder / "stepwell.1.gz").write_bytes(gzip.compress(page.encode(), mtime=0))
    (folder / "stepwell").write_text(completions(helps))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
