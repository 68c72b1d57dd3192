"""Both pip routes, each into a new environment. `make test-install` builds the wheel first."""

import ctypes
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import runs
from harness import ROOT
from PIL import Image
from user_projects import Project, train_own_model, write_camera

# What every manylinux system has.
SYSTEM_LIBRARIES = r"ld-linux.*|lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\+\+|z)\.so.*"


def newest_wheel():
    return max((ROOT / "dist").glob("*.whl"), key=lambda file: file.stat().st_mtime)


@pytest.fixture(scope="module", params=["wheel", "git"])
def venv(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    source = newest_wheel() if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    # pip clones to a new folder each time, and ccache would take that for new source.
    environment = os.environ | {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)}
    subprocess.run([folder / "venv/bin/pip", "install", source], env=environment, check=True)
    return folder / "venv"


@pytest.fixture
def project(venv, tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    return Project(tmp_path / "empty", venv / "bin", environment)


@pytest.fixture
def bare(project, venv, tmp_path):
    """A project that finds no other program, and must load none but the basic libraries."""
    trace = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    project.environment |= {"PATH": str(venv / "bin"), **trace}
    yield project
    traces = [file.read_text() for file in tmp_path.glob("loaded.*")]
    # A process starts as the shell and as Python before it becomes the program.
    own = [text[text.index("find library=libgraft.so") :] for text in traces if "libgraft" in text]
    loaded = {Path(name) for text in own for name in re.findall("calling init: (.+)", text)}
    assert loaded
    compiled = Path("/proc/self/fd")
    outside = {file.name for file in loaded if not {venv, compiled} & set(file.parents)}
    assert {name for name in outside if not re.fullmatch(SYSTEM_LIBRARIES, name)} == set()


def test_training_predicting_and_compiling(bare):
    runs.draw(bare.folder / "leaves")
    bare("graft train mobilenet_v3_small --data leaves -o run --size 32 --epochs 30 --batch 8")
    assert runs.metrics(bare.folder / "run")["test_accuracy"] > 0.8
    assert "rust" in bare("graft predict run leaves/rust/0.png").replace("leaves/rust", "")
    bare("graft verify run")
    for target in "x86-64-linux", "aarch64-linux", "armv7-linux", "aarch64-android":
        bare(f"graft compile run --precision int8 --target {target} -o {target}")
        assert (bare.folder / target / "librun.so").exists()


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tiff", "avif", "gif"])
def test_the_trained_model_reads_each_format(bare, ending):
    Image.fromarray(runs.pixels("healthy", 0)).resize((64, 48)).save(bare.folder / f"a.{ending}")
    assert "%" in bare(f"graft predict tomato a.{ending}")


def test_heic_is_refused_by_name(bare):
    Image.new("RGB", (64, 64), "green").save(bare.folder / "a.png")
    vips = ctypes.CDLL("libvips.so.42")  # The system's.
    vips.vips_init(b"test")
    vips.vips_image_new_from_file.restype = ctypes.c_void_p
    image = ctypes.c_void_p(vips.vips_image_new_from_file(bytes(bare.folder / "a.png"), None))
    if vips.vips_image_write_to_file(image, bytes(bare.folder / "a.heic"), None) != 0:
        pytest.skip("this system cannot write HEIC")
    result = bare.attempt("graft predict tomato a.heic")
    assert result.returncode == 1
    assert re.search("a.heic.* HEIC .* convert it to JPEG", result.stdout)


def test_python(project):
    write_camera(project)
    call = "graft.compile('model.onnx')(numpy.ones((1, 4), 'f'))[0, 0]"
    assert project(f'python -c "import graft, numpy; print({call})"') == "2.0\n"


def test_cmake(project):
    write_camera(project)
    assert project.build()
    assert project("build/camera") == "2.0"


def test_an_own_model(project):
    train_own_model(project)
    assert runs.metrics(project.folder / "run")["test_accuracy"] > 0.8


def test_the_wheel_is_small_and_has_a_notice_for_each_library():
    assert newest_wheel().stat().st_size < 100e6
    names = " ".join(zipfile.ZipFile(newest_wheel()).namelist())
    libraries = set(re.findall(r"graft/lib/(lib[a-z0-9]+)", names)) - {"libgraft"}
    assert libraries
    assert libraries <= set(re.findall(r"licenses/([^/]+)/copyright", names))


def test_the_decoder_is_built_for_the_libvips_that_is_installed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (pin,) = (name for name in settings["build-system"]["requires"] if "pyvips" in name)
    assert pin in settings["project"]["dependencies"]
