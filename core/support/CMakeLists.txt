find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
stepwell_library(support)
target_include_directories(stepwell_support SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
