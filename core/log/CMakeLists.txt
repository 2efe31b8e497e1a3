find_library(XXHASH xxhash REQUIRED)
stepwell_library(log PUBLIC stepwell_sim PRIVATE stepwell_halide stepwell_device stepwell_files ${XXHASH})
