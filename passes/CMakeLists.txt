stepwell_library(passes SOURCES *.cpp cleanup/*.cpp gpu/*.cpp schedule/*.cpp
                 PUBLIC stepwell_trace PRIVATE stepwell_analysis stepwell_pipe)
