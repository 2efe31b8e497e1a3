stepwell_test(frontend LINK stepwell_passes stepwell_sim)
