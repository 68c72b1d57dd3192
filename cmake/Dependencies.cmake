# tools/bootstrap installs all of these. ONNX's schema comes from its makers' wheel.
if(SKBUILD)
  set(GRAFT_PYTHON "${Python_EXECUTABLE}")
endif()
# Found by a package, as pip keeps what a build needs apart from the environment's own.
execute_process(
  COMMAND "${GRAFT_PYTHON}" -c
          "import importlib.util as i, pathlib as p; print(p.Path(i.find_spec('onnx').origin).parents[1])"
  OUTPUT_VARIABLE GRAFT_SITE_PACKAGES
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Vips REQUIRED IMPORTED_TARGET vips>=8.13)
pkg_check_modules(Lcms REQUIRED IMPORTED_TARGET lcms2)
pkg_check_modules(Utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(Xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(Toml REQUIRED IMPORTED_TARGET tomlplusplus>=3.3)
pkg_check_modules(OpenMpi REQUIRED ompi-c)
# One Clang builds the runtime for every target.
find_program(GRAFT_CLANG clang-22 REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
include("${CMAKE_CURRENT_LIST_DIR}/Llvm.cmake")

set(Python_EXECUTABLE "${GRAFT_PYTHON}")
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind REQUIRED CONFIG HINTS "${GRAFT_SITE_PACKAGES}/nanobind/cmake")
