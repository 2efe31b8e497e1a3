# The session and each view's *_model.cpp need no widgets, so they are tested without a window.
file(GLOB models CONFIGURE_DEPENDS session/*.cpp session/*.h */*_model.cpp */*_model.h
     canvas/quantities.* canvas/viewport.* extents/buffer_shapes.* extents/kernel_probe.* data/raster.*)
file(GLOB widgets CONFIGURE_DEPENDS */*.cpp */*.h)
list(REMOVE_ITEM widgets ${models})

add_subdirectory(graph/graphviz)
find_package(nlohmann_json REQUIRED)

stepwell_library(view_models SOURCES ${models} PUBLIC stepwell_trace stepwell_exec stepwell_sim
                 stepwell_files stepwell_lesson stepwell_log stepwell_run stepwell_graphviz PRIVATE nlohmann_json::nlohmann_json)
stepwell_use_qt(stepwell_view_models Gui)

stepwell_library(views SOURCES ${widgets} PUBLIC stepwell_view_models Qt6::Svg PRIVATE ${QSCINTILLA_LIBRARY})
stepwell_use_qt(stepwell_views Widgets)
target_include_directories(stepwell_views SYSTEM PUBLIC ${QSCINTILLA_INCLUDE_DIR})

file(GLOB icons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/icons/*.svg)
qt_add_resources(stepwell_views resources PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
                 FILES ${icons} ${PROJECT_SOURCE_DIR}/resources/window.qss ${PROJECT_SOURCE_DIR}/resources/page.css)

set_target_properties(stepwell_view_models stepwell_views PROPERTIES AUTOMOC ON)
