set(sources context.c features.c pool.c processor.c progress.c system.c)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
file(GLOB headers CONFIGURE_DEPENDS *.h)

# For tests, which compile the runtime themselves, with sanitizers and tables of their own.
add_library(graft_runtime_sources INTERFACE)
target_sources(graft_runtime_sources INTERFACE ${sources})
target_include_directories(graft_runtime_sources INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(graft_runtime_sources INTERFACE _GNU_SOURCE)
target_link_libraries(graft_runtime_sources INTERFACE Threads::Threads)

# Compiles SOURCES with FLAGS into the one object <name>.o.
function(graft_runtime_object name triple)
  cmake_parse_arguments(arg "" "" "FLAGS;SOURCES;LIBRARIES" ${ARGN})
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND
      "${GRAFT_CLANG}" --target=${triple} ${arg_FLAGS} -std=c23 -O2 -Wall -Wextra -fPIC
      -fvisibility=hidden -fno-stack-protector -fno-builtin-bcmp -U_FORTIFY_SOURCE -D_GNU_SOURCE
      -I "${PROJECT_SOURCE_DIR}" -r -nostdlib -fuse-ld=lld -Wl,--build-id=none
      ${arg_SOURCES} ${arg_LIBRARIES} -o ${name}.o
    DEPENDS ${arg_SOURCES} ${headers}
    COMMENT "Building ${name} for ${triple}"
    VERBATIM)
endfunction()

# Training resizes pictures with the code that libraries do, and the compiler sizes its memory.
set(picture_sources geometry.c picture_input.c picture_planes.c resampler.c)
list(TRANSFORM picture_sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
graft_runtime_object(pictures ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu SOURCES ${picture_sources})
graft_library(graft_pictures features.c "${CMAKE_CURRENT_BINARY_DIR}/pictures.o")

graft_library(graft_runtime_objects)

# The same, embedded as graft::<variable>.
function(graft_embed_object variable triple)
  graft_runtime_object(${ARGV})
  graft_embed_file(graft_runtime_objects ${variable} "${CMAKE_CURRENT_BINARY_DIR}/${variable}.o")
endfunction()

# Embeds <prefix>RuntimeObject and <prefix>PictureObject, for the baseline of an architecture.
function(graft_embed_runtime prefix triple)
  graft_embed_object(${prefix}RuntimeObject ${triple} FLAGS ${ARGN}
                     SOURCES ${sources} "${CMAKE_CURRENT_SOURCE_DIR}/exports.c")
  graft_embed_object(${prefix}PictureObject ${triple} FLAGS ${ARGN}
                     SOURCES ${picture_sources} "${CMAKE_CURRENT_SOURCE_DIR}/picture_exports.c")
endfunction()

graft_embed_runtime(x86 x86_64-linux-gnu -march=x86-64)
graft_embed_runtime(arm aarch64-linux-gnu -march=armv8-a -mno-outline-atomics)
graft_embed_runtime(android aarch64-linux-gnu -march=armv8-a -mno-outline-atomics -ffixed-x18
                    -DGRAFT_ANDROID)

# ARM's unwinding tables would need libgcc's unwinder. What runs before the processor is checked
# must not use NEON or divide.
set(armv7 -march=armv7-a -fno-unwind-tables -fno-asynchronous-unwind-tables)
graft_embed_object(armv7RuntimeObject arm-linux-gnueabihf FLAGS ${armv7} -mfpu=vfpv3-d16
                   SOURCES ${sources} "${CMAKE_CURRENT_SOURCE_DIR}/exports.c")
graft_embed_object(armv7PictureObject arm-linux-gnueabihf FLAGS ${armv7} -mcpu=cortex-a7 -mfpu=neon-vfpv4
                   SOURCES ${picture_sources} "${CMAKE_CURRENT_SOURCE_DIR}/picture_exports.c")
set(builtins d2lz d2ulz f2lz f2ulz idiv l2d l2f ldivmod uidiv ul2d ul2f uldivmod)
list(TRANSFORM builtins PREPEND -Wl,--undefined=__aeabi_)
graft_embed_object(armv7BuiltinsObject arm-linux-gnueabihf FLAGS ${armv7} ${builtins}
                   SOURCES "${CMAKE_CURRENT_SOURCE_DIR}/armv7_builtins.c" LIBRARIES -lgcc)
