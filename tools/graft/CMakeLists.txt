# The loader's exceptions pass through it.
set_source_files_properties(driver.c PROPERTIES COMPILE_OPTIONS -fexceptions)

add_subdirectory(pages)
add_subdirectory(reporting)

add_library(
  graft_commands OBJECT
  batches.cpp
  bench.cpp
  bench_program.cpp
  calibration.cpp
  classifier_model.cpp
  command_line.cpp
  compile.cpp
  depfile.cpp
  description.cpp
  diagnosis.cpp
  driver.c
  driver_program.cpp
  eval.cpp
  explainer.cpp
  export.cpp
  inputs.cpp
  inspect.cpp
  io.cpp
  load_predictor.cpp
  model.cpp
  npy.cpp
  opt.cpp
  options.cpp
  peak.cpp
  predict.cpp
  predictions.cpp
  recipe.cpp
  resume.cpp
  run.cpp
  runner.cpp
  score_table.cpp
  train.cpp
  trained_models.cpp
  training_commands.cpp
  training_models.cpp
  training_plan.cpp
  verify.cpp)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS
                                                        GRAFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  graft_commands PRIVATE graft_codegen graft_link graft_passes graft_models graft_frontend
                         graft_compiler graft_loader graft_pages graft_training CLI11::CLI11
                         nlohmann_json::nlohmann_json)

# All of Graft, for the program and for users' own. Whatever their headers declare goes in whole.
add_library(graft_shared SHARED $<TARGET_OBJECTS:graft_compiler> $<TARGET_OBJECTS:graft_frontend>
                                $<TARGET_OBJECTS:graft_models>)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(
  graft_shared
  PROPERTIES OUTPUT_NAME graft
             LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
             LINK_DEPENDS "${exports}")
target_link_libraries(graft_shared PRIVATE graft_commands graft_reporting)
target_link_options(graft_shared PRIVATE "LINKER:--version-script=${exports}"
                    LINKER:-Bsymbolic-functions,--no-undefined)

add_executable(graft main.cpp)
target_include_directories(graft PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(graft PRIVATE graft_shared)
set_target_properties(graft PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib")

# The driver is compiled into the program, and its text is kept too, to be built for other targets.
graft_embed_file(graft_commands driverHeaderText driver.h)
graft_embed_file(graft_commands driverSourceText driver.c)
