set(sources context.c features.c pool.c processor.c progress.c system.c)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
file(GLOB headers CONFIGURE_DEPENDS *.h)

# For tests, which compile the runtime themselves, with sanitizers and tables of their own.
add_library(graft_runtime_sources INTERFACE)
target_sources(graft_runtime_sources INTERFACE ${sources})
target_include_directories(graft_runtime_sources INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(graft_runtime_sources INTERFACE _GNU_SOURCE)
target_link_libraries(graft_runtime_sources INTERFACE Threads::Threads)

graft_library(graft_runtime_objects)

# Compiles the runtime for the baseline of an architecture, and embeds it as graft::<variable>.
function(graft_embed_runtime variable triple)
  add_custom_command(
    OUTPUT ${variable}.cpp
    BYPRODUCTS ${variable}.o
    COMMAND
      "${CMAKE_C_COMPILER}" --target=${triple} ${ARGN} -std=c11 -O2 -Wall -Wextra -fPIC
      -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE -D_GNU_SOURCE
      -I "${PROJECT_SOURCE_DIR}" -r -nostdlib -fuse-ld=lld -Wl,--build-id=none
      ${sources} "${CMAKE_CURRENT_SOURCE_DIR}/exports.c" -o ${variable}.o
    COMMAND "${CMAKE_COMMAND}" -DINPUT=${variable}.o -DOUTPUT=${variable}.cpp
            -DVARIABLE=${variable} -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
    DEPENDS ${sources} exports.c ${headers} "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
    COMMENT "Building the runtime for ${triple}"
    VERBATIM)
  target_sources(graft_runtime_objects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${variable}.cpp")
endfunction()

graft_embed_runtime(x86RuntimeObject x86_64-linux-gnu -march=x86-64)
graft_embed_runtime(armRuntimeObject aarch64-linux-gnu -march=armv8-a -mno-outline-atomics)
