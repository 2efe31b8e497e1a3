stepwell_library(architecture SOURCES architecture.cpp occupancy.cpp PUBLIC stepwell_support)

# Bundles, and asking stepwell-run. Nothing here loads the driver.
stepwell_library(device SOURCES assembler.cpp bundle.cpp discovery.cpp process.cpp protocol.cpp resources.cpp runner.cpp
                 toolkit.cpp wire.cpp PUBLIC stepwell_exec)
set_source_files_properties(resources.cpp PROPERTIES COMPILE_DEFINITIONS STEPWELL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The driver itself, for stepwell-run alone.
stepwell_library(cuda SOURCES cuda/*.cpp PUBLIC stepwell_device PRIVATE ${CMAKE_DL_LIBS})
