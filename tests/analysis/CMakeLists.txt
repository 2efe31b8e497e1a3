stepwell_test(analysis LINK stepwell_analysis)
