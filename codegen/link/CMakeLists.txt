graft_library(
  graft_link
  digest.cpp
  elf_tools.cpp
  header.cpp
  imports.cpp
  link.cpp
  names.cpp
  object_cache.cpp
  process.cpp
  tables.cpp)
target_include_directories(graft_link SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${LLD_INCLUDE_DIRS})
target_link_libraries(
  graft_link
  PUBLIC graft_compiler
  PRIVATE graft_loader graft_runtime_objects lldELF lldCommon LLVM)
# The object cache tells builds of Graft apart by this.
target_link_options(graft_link INTERFACE LINKER:--build-id)
