stepwell_test(ir LINK stepwell_ir)
