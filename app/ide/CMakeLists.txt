# Everything but main(), so that tests and the benchmark can drive the real window.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
stepwell_library(window SOURCES ${sources} PUBLIC stepwell_views PRIVATE stepwell_allocator)
stepwell_use_qt(stepwell_window Widgets)
set_target_properties(stepwell_window PROPERTIES AUTOMOC ON)
target_compile_definitions(stepwell_window PRIVATE STEPWELL_VERSION="${PROJECT_VERSION}")
add_dependencies(stepwell_window stepwell-run shipped-files)

add_executable(stepwell-ide main.cpp)
target_link_libraries(stepwell-ide PRIVATE stepwell_window stepwell_plugin_host)
stepwell_use_qt(stepwell-ide Widgets)
