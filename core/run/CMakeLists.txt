find_package(nlohmann_json REQUIRED)
stepwell_library(run PUBLIC stepwell_trace stepwell_codegen stepwell_device
                     PRIVATE stepwell_sim nlohmann_json::nlohmann_json)
# UBSan looks for a function's type in the bytes before it, and generated code may start its page.
target_compile_options(stepwell_run PRIVATE -fno-sanitize=function)
