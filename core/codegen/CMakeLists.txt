find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(LLVM 22.1 REQUIRED CONFIG HINTS ${llvm_hint})

# Only this library and the stand-in driver's twin builder see LLVM. Its own flags would turn exceptions off.
add_library(stepwell_llvm INTERFACE)
target_include_directories(stepwell_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
get_target_property(llvm_library LLVM LOCATION)
target_link_libraries(stepwell_llvm INTERFACE ${llvm_library})

set(LLVM_LIBRARY_DIRS ${LLVM_LIBRARY_DIRS} PARENT_SCOPE)
set(LLVM_VERSION_MAJOR ${LLVM_VERSION_MAJOR} PARENT_SCOPE)

stepwell_library(codegen SOURCES *.cpp cuda/*.cpp mlir/*.cpp PUBLIC stepwell_trace
                 PRIVATE stepwell_analysis stepwell_device stepwell_llvm)
