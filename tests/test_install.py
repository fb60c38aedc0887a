"""The package works for someone who has only installed it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def run(*command, cwd):
    # Compiling every dependency to bytecode would take longer than all the rest.
    environment = os.environ | {"UV_COMPILE_BYTECODE": "0", "UV_PYTHON": sys.executable}
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def wheel(folder):
    run("uv", "build", "--out-dir", folder, cwd=CHECKOUT)  # By way of the source archive.
    [path] = folder.glob("*.whl")
    return str(path)


def git_url(folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("This copy of the project is not a git repository")
    return f"orework @ git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_mines_outside_the_checkout(tmp_path, source):
    if not shutil.which("uv"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Needs uv, as in `make test`")
    programs = tmp_path / "environment" / "bin"
    python = programs / "python"
    run("uv", "venv", programs.parent, cwd=tmp_path)
    run("uv", "pip", "install", "--python", python, source(tmp_path), cwd=tmp_path)

    package = run(python, "-c", "import orework; print(*orework.__path__)", cwd=tmp_path).strip()
    assert Path(package).is_relative_to(tmp_path)
    assert Path(package, "py.typed").exists()

    (tmp_path / "orders.csv").write_text("order,product\n1,jam\n1,tea\n2,tea\n")
    options = ["--basket", "order", "--item", "product", "--min-support", "1", "--quiet"]
    rows = run(programs / "orework", "itemsets", "orders.csv", *options, cwd=tmp_path)
    assert rows == 'items,count,support\n"[""tea""]",2,1.0\n'
