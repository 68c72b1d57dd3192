# The folder build/python can be imported from, and is laid out as the wheel is.
set(package "${PROJECT_BINARY_DIR}/python/graft")

nanobind_add_module(graft_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS extension.cpp)
set_target_properties(graft_python PROPERTIES OUTPUT_NAME _loader LIBRARY_OUTPUT_DIRECTORY
                                                                  "${package}")
target_compile_definitions(graft_python PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(graft_python PRIVATE graft_loader)
# Other extensions in the process may hold other versions of the same libraries.
target_link_options(graft_python PRIVATE LINKER:--exclude-libs,ALL)

file(MAKE_DIRECTORY "${package}/bin")
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/graft" "${package}/bin/graft" SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS graft/*.py graft/*.pyi graft/py.typed)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()

install(TARGETS graft_python LIBRARY DESTINATION graft COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${sources} DESTINATION graft COMPONENT python EXCLUDE_FROM_ALL)
