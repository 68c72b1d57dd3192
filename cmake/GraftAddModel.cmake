# graft_add_model(<target> MODEL <model> [NAME <name>] [PRECISION <precision>] [CALIBRATE <data>...]
#                 [TARGET <Graft's target>] [PROGRAM <executable>] [SHARED] [OPTIONS <option>...])
#
# Compiles a model during the build, and makes <target> the library. Relative paths start from the
# current source folder.
cmake_policy(VERSION 4.4)

# Not `host`, whose code may not run on another machine than the one that built it.
function(_graft_target_of_project result)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
  if(ANDROID_ABI)
    set(processor "${ANDROID_ABI}")
  endif()
  set(system "${CMAKE_SYSTEM_NAME} ${processor} ${CMAKE_SIZEOF_VOID_P}")
  if(system MATCHES "^Android (arm64-v8a|aarch64) 8")
    set(${result} aarch64-android PARENT_SCOPE)
  elseif(system MATCHES "^Linux (x86_64|amd64) 8")
    set(${result} x86-64-linux PARENT_SCOPE)
  elseif(system MATCHES "^Linux (aarch64|arm64|arm|armv8.*) 8")
    set(${result} aarch64-linux PARENT_SCOPE)
  elseif(system MATCHES "^Linux (aarch64|arm|armhf|armv[78].*) 4")
    set(${result} armv7-linux PARENT_SCOPE)
  else()
    message(
      FATAL_ERROR
        "graft_add_model: Graft has no target for ${CMAKE_SYSTEM_NAME} on '${processor}' with "
        "${CMAKE_SIZEOF_VOID_P}-byte pointers. It compiles for Linux on x86_64, aarch64 and armv7, "
        "and for Android's arm64-v8a. If this is one of those, give TARGET.")
  endif()
endfunction()

function(graft_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg SHARED "MODEL;NAME;PRECISION;TARGET;PROGRAM"
                        "CALIBRATE;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "graft_add_model: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "graft_add_model: no value follows ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "graft_add_model: ${target} needs a MODEL")
  endif()
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()
  if(NOT DEFINED arg_TARGET)
    _graft_target_of_project(arg_TARGET)
  endif()
  if(NOT DEFINED arg_PROGRAM)
    set(arg_PROGRAM Graft::program)
  endif()

  set(options --name "${arg_NAME}" --target "${arg_TARGET}")
  if(DEFINED arg_PRECISION)
    list(APPEND options --precision "${arg_PRECISION}")
  endif()
  foreach(data IN LISTS arg_CALIBRATE)
    list(APPEND options --calibrate "${data}")
  endforeach()

  # The depfile names every input, but only once the build has made those that it generates.
  set(inputs "${arg_PROGRAM}" Graft::graft)
  foreach(input IN LISTS arg_MODEL arg_CALIBRATE)
    get_source_file_property(is_generated "${input}" GENERATED)
    if(is_generated)
      list(APPEND inputs "${input}")
    endif()
  endforeach()

  if(arg_TARGET STREQUAL cuda)
    find_package(CUDAToolkit REQUIRED)
    set(environment "NVCC=${CUDAToolkit_NVCC_EXECUTABLE}")
    set(libraries CUDA::cudart_static stdc++)
  else()
    find_package(Threads REQUIRED)
    set(environment "")
    set(libraries Threads::Threads m)
  endif()
  if(TARGET "${arg_PROGRAM}")
    set(arg_PROGRAM "$<TARGET_FILE:${arg_PROGRAM}>")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/graft_models/${target}")
  set(manifest "${folder}/${arg_NAME}.json")
  set(library "${folder}/lib${arg_NAME}")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${manifest}" "${folder}/${arg_NAME}.h" "${library}.a" "${library}.so"
    COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${arg_PROGRAM}" compile "${arg_MODEL}"
            -o "${folder}" --depfile "${folder}.d" ${options} ${arg_OPTIONS}
    DEPENDS ${inputs}
    DEPFILE "${folder}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${target} for ${arg_TARGET}"
    VERBATIM)
  add_custom_target(${target}_compile ALL DEPENDS "${manifest}")

  if(arg_SHARED)
    add_library(${target} SHARED IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${library}.so"
                                               IMPORTED_SONAME "lib${arg_NAME}.so")
  else()
    add_library(${target} STATIC IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${library}.a")
    target_link_libraries(${target} INTERFACE ${libraries})
  endif()
  target_include_directories(${target} INTERFACE "${folder}")
  add_dependencies(${target} ${target}_compile)
endfunction()
