"""`cmake --install`, and projects that find what it installed."""

import re
import subprocess

import manual
import numpy as np
import pytest
import runs
from harness import PROGRAM, ROOT
from user_projects import Project, train_own_model, write_camera, write_weights


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    first = tmp_path_factory.mktemp("installed") / "first"
    subprocess.run(["cmake", "--install", PROGRAM.parents[1], "--prefix", first], check=True)
    return first.rename(first.with_name("moved here"))


@pytest.fixture
def project(graft, prefix, tmp_path):
    return Project(tmp_path / "a project", prefix / "bin", graft.environment)


@pytest.fixture(scope="module")
def own(graft, prefix, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("own"), prefix / "bin", graft.environment)
    train_own_model(project)
    return project


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_model_is_compiled_again_when_it_must_be(project, prefix, generator):
    write_camera(project)
    assert project.build(f"-G '{generator}'")
    assert project("build/camera") == "2.0"
    assert not project.build()

    write_weights(project, 3)
    assert project.build()
    assert project("build/camera") == "3.0"
    for changed in project.folder / "model.onnx", prefix / "lib/libgraft.so":
        changed.touch()
        assert project.build()
    write_camera(project, "MODEL model.onnx SHARED")
    assert project.build()
    assert project("build/camera") == "2.0"
    assert "libnet.so" in project("ldd build/camera")
    assert not project.build()


def test_new_calibration_data_counts(project):
    write_camera(project, "MODEL model.onnx PRECISION int8 CALIBRATE x=samples.npy")
    for scale in 1, 2:
        np.save(project.folder / "samples.npy", np.eye(4, dtype=np.float32) * scale)
        assert project.build("-G Ninja")
        assert not project.build()


def test_a_model_that_the_build_generates(project):
    write_camera(project, "MODEL ${CMAKE_BINARY_DIR}/made.onnx")
    lists = (project.folder / "CMakeLists.txt").read_text()
    command = """add_custom_command(OUTPUT made.onnx VERBATIM
        COMMAND Graft::program export ${CMAKE_SOURCE_DIR}/model.onnx -o made.onnx)\n"""
    project.write("CMakeLists.txt", lists.replace("graft_add_model", command + "graft_add_model"))
    assert project.build()
    assert project("build/camera") == "2.0"


def cross(processor, triple):
    """As a toolchain file has it, which also keeps CMake from this machine's packages."""
    return (
        f"-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR={processor} "
        f"-DCMAKE_C_COMPILER={triple}-gcc -DCMAKE_FIND_ROOT_PATH=/usr/{triple} "
        "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"
    )


@pytest.mark.parametrize(
    ("processor", "triple"), [("aarch64", "aarch64-linux-gnu"), ("arm", "arm-linux-gnueabihf")]
)
def test_the_projects_cross_target_is_followed(project, processor, triple):
    write_camera(project)
    assert project.build(cross(processor, triple))
    assert project(f"qemu-{processor} -L /usr/{triple} build/camera") == "2.0"


def test_androids_abi_chooses_the_target(project):
    """Without the NDK, the project only says what its toolchain file would."""
    write_camera(project)
    lists = (project.folder / "CMakeLists.txt").read_text()
    android = "set(CMAKE_SYSTEM_NAME Android)\nfind_package"
    project.write("CMakeLists.txt", lists.replace("find_package", android))
    assert project.configure("-DANDROID_ABI=arm64-v8a").returncode == 0
    assert "net.json for aarch64-android" in project("cmake --build build --target net_compile")
    assert "no target for Android on 'x86_64'" in project.configure("-DANDROID_ABI=x86_64").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("NAME net", "net needs a MODEL"),
        ("MODEL model.onnx PRECISON int8", "unknown arguments: PRECISON"),
        ("MODEL model.onnx PRECISION", "no value follows PRECISION"),
    ],
)
def test_bad_arguments(project, arguments, message):
    write_camera(project, arguments)
    result = project.configure()
    assert result.returncode != 0
    assert message in result.stdout


def test_make_follows_a_folder_of_pictures(project, trained):
    leaves = runs.draw(project.folder / "leaves #$1", indices=range(2))
    command = f"graft compile {trained} -o out --precision int8 --calibrate leaves* --depfile rule"
    project.write(
        "Makefile", f"$(subst $() ,\\ ,$(CURDIR))/out/trained.json:\n\t{command}\n-include rule\n"
    )
    assert "wrote" in project("make")
    for change in (
        (leaves / "rust/0.png").touch,
        (leaves / "rust/1.png").unlink,
        lambda: runs.draw(leaves, ["healthy"], [5]),
    ):
        assert "wrote" not in project("make")
        change()
        assert "wrote" in project("make")


def test_a_depfile_does_not_replace_the_model(graft, text_model, scaler, tmp_path):
    model = text_model(scaler.read_text().removeprefix("graft 1"))
    before = model.read_bytes()
    assert "would replace" in graft.refusal("compile", model, "-o", tmp_path, "--depfile", model)
    assert model.read_bytes() == before


def test_an_own_model_learns_and_is_compiled(own):
    assert runs.metrics(own.folder / "run")["test_accuracy"] > 0.8
    assert (own.folder / "pi/librun.a").exists()
    assert "leafnet" in own("build/my_graft compile --help")


def test_an_own_model_starts_from_its_own_values(own):
    def first_weights(seed):
        options = f"--size 8 --epochs 1 --learning-rate 1e-9 --seed {seed} {runs.PLAIN}"
        own(f"build/my_graft train leafnet --data leaves -o start{seed} {options}")
        return runs.weights(own.folder / f"start{seed}")

    one, other = first_weights(1), first_weights(2)
    assert one["gate.amount"] == pytest.approx(0.125, abs=1e-5)
    assert np.abs(one["stem.weight"] - other["stem.weight"]).max() > 0.1


def test_an_own_model_in_the_same_build(own):
    with (own.folder / "CMakeLists.txt").open("a") as lists:
        lists.write("graft_add_model(net MODEL leafnet PROGRAM my_graft OPTIONS --dim classes=7)\n")
    assert own.build()
    header = (own.folder / "build/graft_models/net/net.h").read_text()
    assert re.search(r"logits_ELEMENTS \(?7\b", header)


def test_the_builder_with_every_installed_header(project, prefix):
    headers = prefix / "include/graft"
    includes = "".join(f'#include "{file.relative_to(headers)}"\n' for file in headers.rglob("*.h"))
    project.write("main.cpp", includes + manual.examples("docs/dsl.md", "cpp")[1])
    project.write("CMakeLists.txt", manual.examples("docs/dsl.md", "cmake")[0])
    project.build("-DCMAKE_CXX_COMPILER=clang++-22")
    project("build/my_graft && graft verify change.onnx && test -f out/libchange.a")
    used = (project.folder / "build/CMakeFiles/my_graft.dir/main.cpp.o.d").read_text()
    assert not re.search("/(fmt|nlohmann|google|llvm)/", used)


def test_the_manual_lists_the_build_packages(tmp_path):
    """They are what bootstrap asks for where none is installed."""
    query = tmp_path / "dpkg-query"
    query.touch(0o755)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    command = [ROOT / "tools/bootstrap", "check"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    (listed,) = (text for text in manual.examples("docs/installing.md", "sh") if "apt-get" in text)
    assert listed.replace("\\", "").split()[3:] == result.stderr.split("apt-get install")[1].split()
