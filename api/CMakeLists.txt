# The installed headers, and what stands behind them.

# Stepwell::Plugin. A plugin links nothing: it finds these functions in the program that loads it.
add_library(stepwell_plugin INTERFACE)
target_include_directories(stepwell_plugin INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_compile_features(stepwell_plugin INTERFACE cxx_std_17)

# Objects and no archive, since a plugin may call what the program does not.
add_library(stepwell_api_objects OBJECT added_passes.cpp context.cpp expressions.cpp statements.cpp)
target_link_libraries(stepwell_api_objects PUBLIC stepwell_plugin stepwell_passes stepwell_analysis ${CMAKE_DL_LIBS})

# For the programs that take --plugin.
add_library(stepwell_plugin_host INTERFACE)
target_link_libraries(stepwell_plugin_host INTERFACE $<TARGET_OBJECTS:stepwell_api_objects> stepwell_api_objects)
target_link_options(stepwell_plugin_host INTERFACE LINKER:--export-dynamic-symbol=_ZN8stepwell3api*
                    LINKER:--export-dynamic-symbol=_ZNK8stepwell3api*)

# Stepwell::Compiler. It lies beside the programs, where it finds the MLIR reader.
add_library(stepwell_compiler SHARED compiler.cpp own_stderr.cpp)
target_link_libraries(stepwell_compiler PUBLIC stepwell_plugin
                      PRIVATE stepwell_api_objects stepwell_codegen stepwell_sim stepwell_files)
target_link_options(stepwell_compiler PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--gc-sections,--wrap=stderr)
set_target_properties(stepwell_compiler PROPERTIES OUTPUT_NAME stepwell SOVERSION 0 EXPORT_NAME Compiler
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH_USE_LINK_PATH ON
                      BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(stepwell_plugin PROPERTIES EXPORT_NAME Plugin)
add_library(Stepwell::Compiler ALIAS stepwell_compiler)
add_library(Stepwell::Plugin ALIAS stepwell_plugin)

# find_package(Stepwell) finds an installation, or the build folder.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/StepwellConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS stepwell_compiler stepwell_plugin EXPORT Stepwell DESTINATION lib/stepwell)
install(DIRECTORY include/stepwell DESTINATION include)
install(EXPORT Stepwell NAMESPACE Stepwell:: FILE StepwellConfig.cmake DESTINATION lib/cmake/Stepwell)
install(FILES ${PROJECT_BINARY_DIR}/StepwellConfigVersion.cmake DESTINATION lib/cmake/Stepwell)
export(EXPORT Stepwell NAMESPACE Stepwell:: FILE ${PROJECT_BINARY_DIR}/StepwellConfig.cmake)
