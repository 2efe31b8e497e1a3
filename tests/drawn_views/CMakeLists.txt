if(STEPWELL_WINDOW)
  stepwell_test(drawn_models SOURCES models/*.cpp LINK stepwell_view_models stepwell_passes)
  stepwell_use_qt(drawn_models_test Gui)

  stepwell_test(drawn_widgets SOURCES widgets/*.cpp LINK stepwell_views stepwell_passes Qt6::Test)
  stepwell_use_qt(drawn_widgets_test Widgets)
endif()
