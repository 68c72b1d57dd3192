find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB unit_tests CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/unit/*/CMakeLists.txt")
foreach(list_file IN LISTS unit_tests)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

add_subdirectory(fuzz)

cmake_path(GET GRAFT_PYTHON PARENT_PATH python_tools)
add_test(
  NAME lit
  COMMAND
    "${python_tools}/lit" -sv test/lit --param "bin=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" --param
    "llvm=${LLVM_TOOLS_BINARY_DIR}" --param "out=${CMAKE_CURRENT_BINARY_DIR}/lit"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

add_test(
  NAME e2e
  COMMAND "${GRAFT_PYTHON}" -m pytest test/e2e
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(e2e PROPERTIES ENVIRONMENT "GRAFT=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/graft")

add_test(
  NAME cuda
  COMMAND "${GRAFT_PYTHON}" -m pytest test/cuda --numprocesses logical --maxprocesses 8
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(cuda PROPERTIES ENVIRONMENT "GRAFT=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/graft")
