find_package(ZLIB REQUIRED)
stepwell_test(exec LINK stepwell_sim stepwell_files stepwell_passes ZLIB::ZLIB)
