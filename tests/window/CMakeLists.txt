if(NOT STEPWELL_WINDOW)
  return()
endif()

stepwell_test(window SOURCES *_test.cpp LINK stepwell_window Qt6::Test)
stepwell_use_qt(window_test Widgets)

add_executable(window_bench EXCLUDE_FROM_ALL window_bench.cpp)
target_link_libraries(window_bench PRIVATE stepwell_window Qt6::Test)
stepwell_use_qt(window_bench Widgets)
