graft_library(
  graft_pages
  axis.cpp
  charts.cpp
  explanation.cpp
  explanation_files.cpp
  graph_view.cpp
  image.cpp
  kernel_view.cpp
  memory_view.cpp
  model_page.cpp
  page.cpp
  quantities.cpp
  rails.cpp
  recipe_view.cpp
  run_page.cpp
  run_view.cpp
  score_view.cpp)
graft_embed_file(graft_pages explanationTemplate templates/explanation.html)
graft_embed_file(graft_pages frameTemplate templates/frame.html)
graft_embed_file(graft_pages gridTemplate templates/grid.html)
graft_embed_file(graft_pages modelTemplate templates/model.html)
graft_embed_file(graft_pages modelStyle templates/model.css)
graft_embed_file(graft_pages railsTemplate templates/rails.html)
graft_embed_file(graft_pages runTemplate templates/run.html)
graft_embed_file(graft_pages runsTemplate templates/runs.html)
graft_embed_file(graft_pages pageStyle templates/style.css)
# Of LLVM, only a header that encodes Base64.
target_include_directories(graft_pages SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${MUSTACHE_INCLUDE_DIR})
target_link_libraries(
  graft_pages
  PUBLIC graft_training nlohmann_json::nlohmann_json
  PRIVATE graft_files PkgConfig::Toml)
