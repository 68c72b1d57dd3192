cmake_minimum_required(VERSION 4.4)
# A checkout's `make` installs what is missing, but pip cannot.
if(SKBUILD)
  execute_process(COMMAND "${CMAKE_SOURCE_DIR}/tools/bootstrap" check ERROR_VARIABLE advice
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR " ${advice}")
  endif()
endif()

project(Graft VERSION 0.1.0 LANGUAGES C CXX)

# Clang serves only for the fuzzer, and takes the same standard library.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Graft needs GCC 16 or later; ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(cmake/Dependencies.cmake)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

# A library of Graft's own: headers are named from the repository's root.
function(graft_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PUBLIC fmt::fmt)
endfunction()

# Embeds a file's bytes in a library, as graft::<variable>.
function(graft_embed_file library variable file)
  cmake_path(ABSOLUTE_PATH file)
  add_custom_command(
    OUTPUT ${variable}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" -DOUTPUT=${variable}.cpp
            -DVARIABLE=${variable} -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
    DEPENDS "${file}" "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
    VERBATIM)
  target_sources(${library} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${variable}.cpp")
endfunction()

foreach(folder compiler frontend models passes runtime codegen tools)
  add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)
if(SKBUILD)
  include(cmake/Wheel.cmake)
endif()

option(GRAFT_TESTS "Build the tests" ON)
if(GRAFT_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
