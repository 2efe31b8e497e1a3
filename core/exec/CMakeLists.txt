# Arrays, .npy files and the host evaluator: all that stepwell-run needs.
stepwell_library(exec PUBLIC stepwell_ir stepwell_architecture PRIVATE stepwell_analysis)

stepwell_library(sim SOURCES sim/*.cpp reference/*.cpp check/*.cpp PUBLIC stepwell_exec stepwell_trace
                 PRIVATE stepwell_analysis)

find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
stepwell_library(files SOURCES files/*.cpp PUBLIC stepwell_exec stepwell_trace PRIVATE PNG::PNG JPEG::JPEG)
