# Qt, and what every target that uses it shares.

find_package(Qt6 6.4 REQUIRED COMPONENTS Gui Widgets Svg Test)
find_path(QSCINTILLA_INCLUDE_DIR Qsci/qsciscintilla.h PATH_SUFFIXES qt6 REQUIRED)
find_library(QSCINTILLA_LIBRARY qscintilla2_qt6 REQUIRED)

# Settings that must match between a precompiled header and its users.
function(stepwell_qt_settings target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_definitions(${target} PRIVATE QT_NO_EMIT QT_NO_FOREACH)
  target_compile_options(${target} PRIVATE -fPIC -O1
                         "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

# Parsing Qt's headers takes 4 s a file, and 0.5 s when they are precompiled.
function(stepwell_precompile module)
  set(target stepwell_${module}_headers)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${target} PRIVATE stepwell_settings Qt6::${module})
  stepwell_qt_settings(${target})
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <functional> <map> <memory> <optional> <set> <span>
                            <string> <unordered_map> <variant> <vector> ${ARGN})
endfunction()

stepwell_precompile(Gui <QColor> <QImage> <QObject> <QRectF> <QString> <QThreadPool> <QTimer>)
stepwell_precompile(Widgets <QAction> <QApplication> <QBoxLayout> <QComboBox> <QImage> <QKeyEvent> <QLabel> <QLineEdit>
                    <QMenu> <QPainter> <QPainterPath> <QPushButton> <QScrollBar> <QSpinBox> <QStackedLayout>
                    <QThreadPool> <QTimer> <QToolButton> <QTreeWidget> <QWidget>)

# stepwell_use_qt(TARGET Gui|Widgets)
function(stepwell_use_qt target module)
  stepwell_qt_settings(${target})
  target_link_libraries(${target} PUBLIC Qt6::${module})
  target_precompile_headers(${target} REUSE_FROM stepwell_${module}_headers)
endfunction()
