# libLLVM exports an isl of its own, which the linker would pick. So this one is linked whole, and kept hidden.
find_library(ISL_ARCHIVE libisl.a REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)
stepwell_library(polyhedral SOURCES *.cpp model/*.cpp loops/*.cpp PUBLIC stepwell_c
                 PRIVATE stepwell_analysis -Wl,--whole-archive,${ISL_ARCHIVE},--no-whole-archive,--exclude-libs,libisl.a
                 ${GMP_LIBRARY})
