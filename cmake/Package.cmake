# What `cmake --install` copies, and the .deb that `./dev package` makes of it.

find_program(STEPWELL_PYTHON python3 HINTS /usr/bin REQUIRED)
set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/stepwell.1.gz ${manual}/stepwell
                   COMMAND ${STEPWELL_PYTHON} -B ${PROJECT_SOURCE_DIR}/tools/manual.py ${PROJECT_BINARY_DIR}/bin ${manual}
                   DEPENDS stepwell stepwell-ide ${PROJECT_SOURCE_DIR}/tools/manual.py)
add_custom_target(man-page ALL DEPENDS ${manual}/stepwell.1.gz)

# The programs find each other and the readers of C and MLIR side by side, so they share a folder, with links to it on the path.
install(TARGETS stepwell stepwell-ide stepwell-run stepwell-clang stepwell-mlir DESTINATION lib/stepwell)
# Graphviz's layout plugin lies outside the loader's path. Without the second, CMake would pad the built programs' run
# path with an empty entry, which is the current folder.
set_target_properties(stepwell stepwell-ide stepwell-run stepwell-clang stepwell-mlir PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                      BUILD_WITH_INSTALL_RPATH ON)
foreach(program stepwell stepwell-ide stepwell-run)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ../lib/stepwell/${program} ${PROJECT_BINARY_DIR}/links/${program} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${program} DESTINATION bin)
endforeach()

install(DIRECTORY samples examples DESTINATION share/stepwell)
install(DIRECTORY resources/examples resources/lessons DESTINATION share/stepwell/resources)
install(DIRECTORY docs DESTINATION share/doc/stepwell)
install(FILES README.md DESTINATION share/doc/stepwell)
install(FILES LICENSE DESTINATION share/doc/stepwell RENAME copyright)
install(FILES resources/desktop/stepwell.desktop DESTINATION share/applications)
install(FILES resources/desktop/stepwell.svg DESTINATION share/icons/hicolor/scalable/apps)
install(FILES resources/desktop/stepwell.xml DESTINATION share/mime/packages)
install(FILES ${manual}/stepwell.1.gz DESTINATION share/man/man1)
install(FILES ${manual}/stepwell DESTINATION share/bash-completion/completions)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME stepwell)
set(CPACK_PACKAGE_CONTACT "The Stepwell maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "IDE that shows how programs are lowered to the GPU")
set(CPACK_PACKAGE_DESCRIPTION "Takes a Halide-style pipeline, a C loop nest or MLIR loops down to PTX one pass\nat a time, and runs each step with or without a GPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What no library names: Qt's platforms, the headers that C files include, and the fonts. dpkg-shlibdeps does not
# always trace LLVM through the links on the run path.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libllvm22, libclang-cpp22, qt6-qpa-plugins, libclang-common-22-dev, libc6-dev, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-inter, fonts-jetbrains-mono")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client")
include(CPack)
