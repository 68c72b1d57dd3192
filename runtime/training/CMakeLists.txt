graft_library(
  graft_training
  checkpoint.cpp
  fitting.cpp
  history.cpp
  interruption.cpp
  learner.cpp
  loop.cpp
  nccl.cpp
  outcome.cpp
  predictor.cpp
  progress.cpp
  ranks.cpp
  recipe.cpp
  recipe_keys.cpp
  recipe_values.cpp
  run_folder.cpp
  run_record.cpp
  saver.cpp
  schedule.cpp
  score.cpp
  score_json.cpp
  sheet_writer.cpp
  states.cpp
  system_library.cpp)
graft_embed_file(graft_training cgkdRecipe recipes/cgkd.toml)
graft_embed_file(graft_training defaultRecipe recipes/default.toml)
graft_embed_file(graft_training dfcanetRecipe recipes/dfcanet.toml)
graft_embed_file(graft_training int8Recipe recipes/int8.toml)
# Only MPI's header: the library is loaded under mpirun.
target_include_directories(graft_training SYSTEM PRIVATE ${OpenMpi_INCLUDE_DIRS})
target_link_libraries(
  graft_training
  PUBLIC graft_data graft_loader graft_safetensors
  PRIVATE graft_files nlohmann_json::nlohmann_json PkgConfig::Toml ${CMAKE_DL_LIBS})
