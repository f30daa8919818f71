"""Install outside the checkout, then run the demo and open the survey.

A wheel goes on the oldest supported Python, with the lowest versions that the project declares; the git
repository goes on the newest, with the latest. Every platform must also have wheels for all that is needed.
Other interpreters can be named: ``python -m validation.install 3.11 3.12``.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
PLATFORMS = (
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "aarch64-manylinux_2_28",
)


def installed(python: str, source: str, folder: Path, resolution: str) -> Path:
    subprocess.run(["uv", "venv", "--quiet", "--python", python, folder], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile", "--python", folder]
    # Only requirements that are named here count as direct.
    declared = ["--requirements", ROOT / "pyproject.toml", "--extra", "postgres", "--only-binary", ":all:"]
    subprocess.run([*install, *declared, "--resolution", resolution], check=True)
    subprocess.run([*install, source], check=True)
    return folder / PROGRAMS / "choosery"


def contents(folder: Path) -> dict[Path, float]:
    return {path: path.lstat().st_mtime for path in folder.rglob("*")}


def open_survey(choosery: Path, folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([choosery, "serve", "demo/study.toml", "--port", str(port)], cwd=folder)
    try:
        for _ in range(600):
            try:
                page = httpx.get(f"http://127.0.0.1:{port}/", follow_redirects=True).raise_for_status()
            except httpx.ConnectError:
                assert server.poll() is None, "the survey stopped"
                time.sleep(0.5)
            else:
                assert "<form" in page.text
                return
        raise TimeoutError("the survey never answered")
    finally:
        server.terminate()
        server.wait()


def check(python: str, source: str, folder: Path, resolution: str) -> None:
    choosery = installed(python, source, folder / "environment", resolution)
    # Permissions do not bind an administrator, so this checks that nothing is written at all.
    before = contents(folder / "environment")
    subprocess.run([choosery, "demo", "--out", "demo"], cwd=folder, check=True)
    assert "Converged." in (folder / "demo" / "report.html").read_text(encoding="utf-8")
    open_survey(choosery, folder)
    assert contents(folder / "environment") == before, "the installation was written to"
    print(f"Python {python}, {resolution}: the demo and the survey ran, and wrote nothing to the install.")


def check_wheels(python: str) -> None:
    for platform in PLATFORMS:
        target = ["--python-version", python, "--python-platform", platform, "--only-binary", ":all:"]
        resolve = ["uv", "pip", "compile", "--quiet", ROOT / "pyproject.toml", "--extra", "postgres", *target]
        subprocess.run(resolve, check=True, stdout=subprocess.DEVNULL)
    print(f"Python {python}: there are wheels for {', '.join(PLATFORMS)}.")


def main(oldest: str = "3.11", newest: str = "3.14") -> None:
    check_wheels(oldest)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
        check(oldest, str(next(folder.glob("*.whl"))), folder / "wheel", "lowest-direct")
        check(newest, f"git+{ROOT.as_uri()}", folder / "git", "highest")


if __name__ == "__main__":
    main(*sys.argv[1:])
