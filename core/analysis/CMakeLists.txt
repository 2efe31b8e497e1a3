stepwell_library(analysis PUBLIC stepwell_ir)
