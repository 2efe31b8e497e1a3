stepwell_library(architecture SOURCES architecture.cpp occupancy.cpp PUBLIC stepwell_support)

# Bundles, and asking stepwell-run. Nothing here loads the driver.
stepwell_library(device SOURCES assembler.cpp bundle.cpp discovery.cpp process.cpp protocol.cpp runner.cpp toolkit.cpp wire.cpp
                 PUBLIC stepwell_exec)

# The driver itself, for stepwell-run alone.
stepwell_library(cuda SOURCES cuda/*.cpp PUBLIC stepwell_device PRIVATE ${CMAKE_DL_LIBS})
