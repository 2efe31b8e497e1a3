find_package(nlohmann_json REQUIRED)
stepwell_library(run PUBLIC stepwell_trace stepwell_codegen stepwell_device
                     PRIVATE stepwell_sim nlohmann_json::nlohmann_json)
# UBSan looks for a function's type in the bytes before it, and generated code may start its page.
set_source_files_properties(child_runtime.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
