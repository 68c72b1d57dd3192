# What the wheel holds beyond an ordinary installation, so that it needs nothing of the system's.

# The decoder is compiled with the system's headers, but uses the libvips that its makers publish
# for Python: one file, where Debian's needs a hundred, some of them under the GPL.
file(GLOB vips "${GRAFT_SITE_PACKAGES}/pyvips_binary.libs/libvips-*.so.*")
if(NOT vips)
  message(FATAL_ERROR "pyvips-binary is not installed; see [build-system] in pyproject.toml")
endif()
set_property(TARGET PkgConfig::Vips PROPERTY INTERFACE_LINK_LIBRARIES "${vips}")

set_property(TARGET graft_shared PROPERTY INSTALL_RPATH "$ORIGIN")
set_property(TARGET graft_decoder PROPERTY INSTALL_RPATH "$ORIGIN;$ORIGIN/../../pyvips_binary.libs")
set_property(TARGET graft_python PROPERTY INSTALL_RPATH "$ORIGIN/lib")

# The system's C++ library may be older than the compiler's. Each file has its own copy, hidden.
foreach(target graft graft_shared graft_decoder graft_python)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs=libstdc++.a)
endforeach()

# Leaves out what every manylinux system has. A wheel cannot hold links, so they are followed.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES
       LIBRARIES "$<TARGET_FILE:graft_shared>"
       MODULES "$<TARGET_FILE:graft_decoder>" "$<TARGET_FILE:graft_python>"
       PRE_EXCLUDE_REGEXES "^ld-linux" "^libvips" "^lib(c|gcc_s|m|stdc\\+\\+|z)\\.so"
       RESOLVED_DEPENDENCIES_VAR libraries)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/graft/lib/${name}")
  endforeach()
]])

# The notices of all that is compiled in or copied, and the licences that Debian's notices refer to.
set(notices "${SKBUILD_METADATA_DIR}/licenses")
foreach(package libcli11-dev libcsv-dev libfmt-dev libkainjow-mustache-dev liblcms2-dev
                liblld-19-dev libprotobuf-dev libtomlplusplus-dev libutf8proc-dev libxxhash-dev
                libzstd-dev llvm-19-dev nlohmann-json3-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  string(REGEX REPLACE "-dev$" "" name ${package})
  install(FILES "${notice}" DESTINATION "${notices}/${name}" RENAME copyright)
endforeach()
foreach(licence Apache-2.0 GPL-2 LGPL-2 LGPL-2.1)
  install(FILES /usr/share/common-licenses/${licence} DESTINATION "${notices}/common-licenses")
endforeach()
foreach(package nanobind onnx)
  file(GLOB files "${GRAFT_SITE_PACKAGES}/${package}-*.dist-info/licenses/*")
  install(FILES ${files} DESTINATION "${notices}/${package}")
endforeach()
