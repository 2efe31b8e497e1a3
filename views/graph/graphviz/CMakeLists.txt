find_path(GRAPHVIZ_INCLUDE_DIR gvc.h PATH_SUFFIXES graphviz REQUIRED)
find_library(GRAPHVIZ_GVC_LIBRARY gvc REQUIRED)
find_library(GRAPHVIZ_CGRAPH_LIBRARY cgraph REQUIRED)
find_library(GRAPHVIZ_DOT_LIBRARY gvplugin_dot_layout PATH_SUFFIXES graphviz REQUIRED)

stepwell_library(graphviz PUBLIC stepwell_support
                 PRIVATE stepwell_device ${GRAPHVIZ_DOT_LIBRARY} ${GRAPHVIZ_GVC_LIBRARY} ${GRAPHVIZ_CGRAPH_LIBRARY})
target_include_directories(stepwell_graphviz SYSTEM PRIVATE ${GRAPHVIZ_INCLUDE_DIR})
