if(NOT STEPWELL_WINDOW)
  return()
endif()

stepwell_test(window SOURCES *_test.cpp LINK stepwell_window stepwell_passes Qt6::Test)
stepwell_use_qt(window_test Widgets)
if(TARGET stepwell_twin)
  target_sources(window_test PRIVATE gpu/stand_in_test.cpp)
  target_link_libraries(window_test PRIVATE stepwell_twin)
endif()


foreach(bench window_bench edits_bench log_bench)
  add_executable(${bench} EXCLUDE_FROM_ALL ${bench}.cpp)
  target_link_libraries(${bench} PRIVATE stepwell_window stepwell_passes Qt6::Test)
  stepwell_use_qt(${bench} Widgets)
endforeach()
