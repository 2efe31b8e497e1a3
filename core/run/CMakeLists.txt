find_package(nlohmann_json REQUIRED)
stepwell_library(run PUBLIC stepwell_trace stepwell_codegen stepwell_device
                     PRIVATE stepwell_sim nlohmann_json::nlohmann_json)
