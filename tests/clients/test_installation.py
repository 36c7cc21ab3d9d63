"""Each way of installing, used from outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from torch_jobs import PYTHON, losses
from tutti_command import FULL, TUTTI, needs_root, rows, succeed

SOURCE = Path(__file__).resolve().parents[2]
BUILD = TUTTI.parent.parent
FITTED = "2 ranks: y = 3.0000 x + 2.0000\n"


def run(*command, **settings):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, env=inherited | settings, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_works(command, prefix, folder):
    assert len(rows(succeed("bench all_reduce --ranks 2 --device cpu -b 8 -e 64 -f 2", command))) == 4
    examples = shutil.copytree(SOURCE / "examples", folder / "examples")
    run("cmake", "-S", examples, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder / "build", "--target", "data_parallel")
    assert succeed(f"run -n 2 -- {folder}/build/data_parallel", command) == FITTED


def test_an_installed_prefix_can_be_moved_and_found_by_pkg_config(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    flags = run(
        "pkg-config", "--cflags", "--libs", "tutti", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig"
    ).split()
    run("g++", "-std=c++20", SOURCE / "examples" / "data_parallel.cpp", *flags, "-o", tmp_path / "example")
    found = succeed(
        f"run -n 2 -- {tmp_path}/example", prefix / "bin" / "tutti", LD_LIBRARY_PATH=f"{prefix}/lib"
    )
    assert found == FITTED


def test_the_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("tutti_*.deb")
    assert "libhwloc" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert not list((tmp_path / "root" / "usr" / "lib").glob("libnccl*"))
    assert_works(tmp_path / "root" / "usr" / "bin" / "tutti", tmp_path / "root" / "usr", tmp_path)


def new_environment(folder):
    """It sees the packages of the tests' interpreter, PyTorch among them."""
    run(PYTHON, "-m", "venv", folder)
    where = "import sysconfig; print(sysconfig.get_path('purelib'))"
    packages = Path(run(folder / "bin" / "python", "-c", where).strip())
    (packages / "tests.pth").write_text(run(PYTHON, "-c", where))
    return folder / "bin" / "python", packages


@needs_root
@pytest.mark.parametrize("origin", ["wheel", "git"] if FULL else ["wheel"])
def test_the_python_package(tmp_path, origin):
    python, packages = new_environment(tmp_path / "environment")
    # With these, the compiler's cache has most of it from the tests' own build.
    options = [
        "-Cbuild-dir=build-wheel",
        "-Ccmake.define.TUTTI_CUDA_ARCHITECTURES=75-virtual",
        f"-Ccmake.define.CMAKE_CXX_COMPILER={os.environ['TEST_CXX']}",
        f"-Ccmake.define.TUTTI_WERROR={os.environ['TEST_WERROR']}",
    ]
    if origin == "git":
        run(python, "-m", "pip", "install", "--no-cache-dir", *options, f"git+{SOURCE.as_uri()}")
    else:
        try:
            run(python, "-m", "pip", "wheel", *options, "--wheel-dir", tmp_path, SOURCE)
        finally:
            shutil.rmtree(SOURCE / "build-wheel", ignore_errors=True)
        run(python, "-m", "pip", "install", *tmp_path.glob("tutti_ccl-*.whl"))
    assert_works(python.with_name("tutti"), packages / "tutti", tmp_path)
    assert list(losses(2, "tutti cpu ddp", python=python)) == ["ddp"]
