# Bundles, and asking stepwell-run. Nothing here loads the driver.
stepwell_library(device SOURCES assembler.cpp bundle.cpp discovery.cpp process.cpp protocol.cpp resources.cpp runner.cpp
                 toolkit.cpp wire.cpp PUBLIC stepwell_exec)

# For a build outside the checkout, which then runs without it.
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/* ${PROJECT_SOURCE_DIR}/resources/*)
set(copies ${PROJECT_BINARY_DIR}/share/stepwell)
add_custom_command(OUTPUT shipped.stamp DEPENDS ${shipped}
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${copies}
                   COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/samples ${copies}/samples
                   COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/resources ${copies}/resources
                   COMMAND ${CMAKE_COMMAND} -E touch shipped.stamp)
add_custom_target(shipped-files ALL DEPENDS shipped.stamp)

# The driver itself, for stepwell-run alone.
stepwell_library(cuda SOURCES cuda/*.cpp PUBLIC stepwell_device PRIVATE ${CMAKE_DL_LIBS})
# It is called without cuda.h, so with ints for its enums. The ABI is the same, but UBSan compares the names of types.
file(GLOB driver_sources cuda/*.cpp)
set_source_files_properties(${driver_sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
