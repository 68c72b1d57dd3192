graft_library(graft_models blocks.cpp builtin.cpp dcfen.cpp dfcanet.cpp mobilenet_v3.cpp)
target_link_libraries(graft_models PUBLIC graft_frontend)
