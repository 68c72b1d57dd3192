add_library(graft_reporting OBJECT floors.cpp layers.cpp model_report.cpp report.cpp)
target_link_libraries(graft_reporting PRIVATE graft_codegen graft_models graft_pages CLI11::CLI11)
