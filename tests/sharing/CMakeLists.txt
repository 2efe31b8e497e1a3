if(STEPWELL_WINDOW)
  stepwell_python_test(export)
  stepwell_python_test(package)
endif()
