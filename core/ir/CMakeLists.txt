stepwell_library(ir PUBLIC stepwell_support)
