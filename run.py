"""Set up .venv on first use, and run the demo, the tests or any other focusrange command in it.

python run.py demo [-o DIR]
python run.py test [pytest options]
python run.py gui
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Once for each state of pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / f"installed{extras}-{digest[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This takes a minute or two, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT).returncode:
        sys.exit("The installation failed: see pip's message above.")
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "src"])
    stamp.touch()


def main(arguments: list[str]) -> int:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit("focusrange needs Python 3.11, 3.12 or 3.13. Run this file with one of them.")
    if arguments[:1] == ["test"]:
        install("[dev]")
        by_file = "-n", "auto", "--dist", "loadfile"  # so that a file's fixtures are made once
        return subprocess.call([PYTHON, "-m", "pytest", *by_file, *arguments[1:]], cwd=ROOT)
    install("[pdf]")  # a signed report needs it, and a plain pip would install beside .venv
    command = subprocess.Popen([PYTHON, "-m", "focusrange", *arguments])
    while True:
        try:
            return command.wait()
        except KeyboardInterrupt:  # the command got it too, and needs time to stop its motor
            continue


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
