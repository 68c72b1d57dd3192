add_executable(runtime_tests context_test.cpp guest_test.cpp)
target_link_options(runtime_tests PRIVATE
                    LINKER:--wrap=malloc,--wrap=pthread_create,--wrap=pthread_join)

add_executable(runtime_race_tests pool_test.cpp)
target_compile_options(runtime_race_tests PRIVATE -fsanitize=thread -g1)
target_link_options(runtime_race_tests PRIVATE -fsanitize=thread)

add_executable(runtime_picture_tests picture_input_test.cpp)
target_link_libraries(runtime_picture_tests PRIVATE graft_pictures GTest::gmock GTest::gtest_main)
gtest_discover_tests(runtime_picture_tests DISCOVERY_MODE PRE_TEST)

foreach(tests runtime_tests runtime_race_tests)
  target_link_libraries(${tests} PRIVATE graft_runtime_sources GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${tests} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endforeach()
