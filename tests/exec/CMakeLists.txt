find_package(ZLIB REQUIRED)
stepwell_test(exec LINK stepwell_sim stepwell_files ZLIB::ZLIB)
