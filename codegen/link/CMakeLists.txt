graft_library(
  graft_link
  cuda_library.cpp
  cuda_source.cpp
  digest.cpp
  elf_tools.cpp
  fewer_samples.cpp
  header.cpp
  header_sections.cpp
  imports.cpp
  link.cpp
  machine_code.cpp
  manifest_of.cpp
  names.cpp
  nvcc.cpp
  object_cache.cpp
  picture_calls.cpp
  picture_header.cpp
  process.cpp
  self_check.cpp
  states.cpp
  tables.cpp)
target_include_directories(graft_link SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${LLD_INCLUDE_DIRS})
target_link_libraries(
  graft_link
  PUBLIC graft_classifier graft_compiler
  PRIVATE graft_cuda_texts graft_loader graft_passes graft_pictures graft_runtime_objects
          graft_llvm)
# The object cache tells builds of Graft apart by this.
target_link_options(graft_link INTERFACE LINKER:--build-id)
