# The driver is compiled into the program, and its text is kept too, to be built for other targets.
file(READ driver.h driver_header)
file(READ driver.c driver_source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS driver.h driver.c)
configure_file(driver_text.h.in driver_text.h @ONLY)
# The loader's exceptions pass through it.
set_source_files_properties(driver.c PROPERTIES COMPILE_OPTIONS -fexceptions)

add_subdirectory(pages)
add_subdirectory(reporting)

add_executable(
  graft
  batches.cpp
  bench.cpp
  bench_program.cpp
  calibration.cpp
  classifier_model.cpp
  compile.cpp
  description.cpp
  diagnosis.cpp
  driver.c
  driver_program.cpp
  eval.cpp
  explainer.cpp
  export.cpp
  inputs.cpp
  io.cpp
  load_predictor.cpp
  main.cpp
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
  training_commands.cpp
  training_models.cpp
  training_plan.cpp
  verify.cpp)
target_include_directories(graft PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(graft PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  graft PRIVATE graft_codegen graft_link graft_passes graft_models graft_frontend graft_compiler
                graft_loader graft_pages graft_reporting graft_training CLI11::CLI11
                nlohmann_json::nlohmann_json)
