# Defines graft_llvm: LLD and the parts of LLVM that Graft uses, linked statically. The shared LLVM
# is three times the size, needs Z3, ICU and more, and slows the start of every command.
find_package(LLVM REQUIRED CONFIG)
find_package(LLD REQUIRED CONFIG)

block()
  set(back_ends AArch64 ARM X86)

  # LLD starts every back end that LLVM was built with, and names Polly for link-time optimisation,
  # which Graft never asks for. Empty functions keep them out.
  set(absent _Z18getPollyPluginInfov)
  foreach(back_end IN LISTS LLVM_TARGETS_TO_BUILD)
    if(NOT back_end IN_LIST back_ends)
      foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
        list(APPEND absent LLVMInitialize${back_end}${part})
      endforeach()
    endif()
  endforeach()
  list(TRANSFORM absent REPLACE ".+" "void \\0(void) {}\n")
  list(JOIN absent "" definitions)
  file(CONFIGURE OUTPUT absent_from_llvm.c CONTENT "${definitions}")
  add_library(graft_llvm STATIC "${CMAKE_CURRENT_BINARY_DIR}/absent_from_llvm.c"
                                codegen/link/arc4random.c)

  # Distributions declare that LLD needs the shared LLVM, and that LLVM needs Polly.
  llvm_map_components_to_libnames(components ${back_ends} DebugInfoDWARF LTO ObjCopy Option Passes)
  set_property(TARGET lldELF PROPERTY INTERFACE_LINK_LIBRARIES lldCommon)
  set_property(TARGET lldCommon PROPERTY INTERFACE_LINK_LIBRARIES ${components})
  set_property(TARGET LLVMExtensions PROPERTY INTERFACE_LINK_LIBRARIES LLVMSupport)
  target_link_libraries(graft_llvm PRIVATE lldELF)
  target_link_options(graft_llvm INTERFACE LINKER:--as-needed,--gc-sections)
endblock()
