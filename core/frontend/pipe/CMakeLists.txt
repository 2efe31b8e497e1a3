stepwell_library(pipe PUBLIC stepwell_ir PRIVATE stepwell_analysis)
