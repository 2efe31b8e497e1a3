stepwell_test(mutation LINK stepwell_sim stepwell_passes)
# It interprets whole kernels, one thread at a time.
target_compile_options(mutation_test PRIVATE -O2)
