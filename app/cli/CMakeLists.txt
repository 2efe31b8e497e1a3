find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stepwell ${sources})
target_link_libraries(stepwell PRIVATE stepwell_plugin_host stepwell_lesson stepwell_log stepwell_run stepwell_sim stepwell_files
                      CLI11::CLI11 nlohmann_json::nlohmann_json stepwell_allocator)
add_dependencies(stepwell stepwell-run shipped-files)
set_source_files_properties(options.cpp PROPERTIES COMPILE_DEFINITIONS STEPWELL_VERSION="${PROJECT_VERSION}")
