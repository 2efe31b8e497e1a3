stepwell_test(passes LINK stepwell_passes stepwell_sim)
