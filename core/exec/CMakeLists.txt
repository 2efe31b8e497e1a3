# Arrays, .npy files and the host evaluator: all that stepwell-run needs.
stepwell_library(exec PUBLIC stepwell_ir stepwell_architecture)
