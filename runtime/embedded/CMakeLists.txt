set(sources context.c features.c pool.c processor.c progress.c system.c)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
file(GLOB headers CONFIGURE_DEPENDS *.h)

# For tests, which compile the runtime themselves, with sanitizers and tables of their own.
add_library(graft_runtime_sources INTERFACE)
target_sources(graft_runtime_sources INTERFACE ${sources})
target_include_directories(graft_runtime_sources INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(graft_runtime_sources INTERFACE _GNU_SOURCE)
target_link_libraries(graft_runtime_sources INTERFACE Threads::Threads)

# Training resizes pictures with the code that libraries do, and the compiler sizes its memory.
set(picture_sources geometry.c picture_input.c picture_planes.c resampler.c)
graft_library(graft_pictures features.c ${picture_sources})
list(TRANSFORM picture_sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")

graft_library(graft_runtime_objects)

# Compiles SOURCES with FLAGS into one object, and embeds it as graft::<variable>.
function(graft_embed_object variable triple)
  cmake_parse_arguments(arg "" "" "FLAGS;SOURCES;LIBRARIES" ${ARGN})
  add_custom_command(
    OUTPUT ${variable}.cpp
    BYPRODUCTS ${variable}.o
    COMMAND
      "${CMAKE_C_COMPILER}" --target=${triple} ${arg_FLAGS} -std=c11 -O2 -Wall -Wextra -fPIC
      -fvisibility=hidden -fno-stack-protector -fno-builtin-bcmp -U_FORTIFY_SOURCE -D_GNU_SOURCE
      -I "${PROJECT_SOURCE_DIR}" -r -nostdlib -fuse-ld=lld -Wl,--build-id=none
      ${arg_SOURCES} ${arg_LIBRARIES} -o ${variable}.o
    COMMAND "${CMAKE_COMMAND}" -DINPUT=${variable}.o -DOUTPUT=${variable}.cpp
            -DVARIABLE=${variable} -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
    DEPENDS ${arg_SOURCES} ${headers} "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
    COMMENT "Building ${variable} for ${triple}"
    VERBATIM)
  target_sources(graft_runtime_objects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${variable}.cpp")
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
