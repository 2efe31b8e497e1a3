if(NOT STEPWELL_WINDOW)
  return()
endif()

stepwell_test(session LINK stepwell_view_models stepwell_passes)
stepwell_use_qt(session_test Gui)
