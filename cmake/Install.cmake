# What `cmake --install` and the wheel hold. The build folder is laid out in the same way.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME graft)
if(SKBUILD)
  set(root graft)
else()
  set(root .)
endif()

install(TARGETS graft graft_shared graft_decoder RUNTIME DESTINATION ${root}/bin
        LIBRARY DESTINATION ${root}/lib)

file(GLOB trained CONFIGURE_DEPENDS models/trained/*)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/graft")
foreach(file IN LISTS trained)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/share/graft" COPYONLY)
endforeach()
install(FILES ${trained} DESTINATION ${root}/share/graft)

# Those of docs/dsl.md, and what they include. None includes another library's header.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     compiler/*.h frontend/*.h models/*.h models/training/*.h)
list(APPEND headers codegen/architecture.h codegen/compile.h codegen/link/image.h codegen/target.h
     frontend/onnx/export.h frontend/onnx/import.h passes/pipeline.h runtime/classifier.h
     runtime/embedded/features.h runtime/training/objective.h tools/graft/command_line.h)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${root}/include/graft/${folder})
endforeach()

# Writes the CMake package into `folder`.
function(graft_write_package folder headers)
  configure_package_config_file(cmake/GraftConfig.cmake.in "${folder}/GraftConfig.cmake"
                                INSTALL_DESTINATION lib/cmake/Graft)
  # A project for a 32-bit board uses this package too.
  write_basic_package_version_file("${folder}/GraftConfigVersion.cmake"
                                   COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  configure_file(cmake/GraftAddModel.cmake "${folder}/GraftAddModel.cmake" COPYONLY)
endfunction()
graft_write_package("${PROJECT_BINARY_DIR}/lib/cmake/Graft" "${PROJECT_SOURCE_DIR}")
graft_write_package("${PROJECT_BINARY_DIR}/to_install/Graft" [[${PACKAGE_PREFIX_DIR}/include/graft]])
install(DIRECTORY "${PROJECT_BINARY_DIR}/to_install/Graft" DESTINATION ${root}/lib/cmake)
