stepwell_test(diff LINK stepwell_trace)
