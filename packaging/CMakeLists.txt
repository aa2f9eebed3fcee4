# What is installed beside the programs. The layout under the prefix is fixed, because arcprof finds
# its engine, and the links find arcprof, by relative paths.
file(GLOB generator_sources CONFIGURE_DEPENDS generate/*.c)
add_executable(arcprof-generate ${generator_sources})
target_link_libraries(arcprof-generate PRIVATE arcprof_core)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(links ${PROJECT_BINARY_DIR}/libexec/arcprof/bin)
add_custom_command(
  OUTPUT ${generated}/share/man/man1/arcprof.1
  COMMAND ${CMAKE_COMMAND} -E remove_directory ${generated}
  COMMAND arcprof-generate ${generated} ${links}
  DEPENDS arcprof-generate
  COMMENT "Making man pages, completions and the drop-ins' links"
  VERBATIM)
add_custom_target(generated ALL DEPENDS ${generated}/share/man/man1/arcprof.1)

install(DIRECTORY ${generated}/ DESTINATION .)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/arcprof OPTIONAL)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
              ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/arcprof OPTIONAL)
install(FILES ${PROJECT_BINARY_DIR}/web/licenses.txt DESTINATION share/doc/arcprof/licenses
        RENAME browser-view.txt)

# The tarball brings its libraries in lib/arcprof. Unlike RUNPATH, RPATH also serves the libraries
# that those load. The build has the same path, because the one that CMake would leave room for in
# its place is all colons, which mean the current folder.
set_target_properties(arcprof PROPERTIES INSTALL_RPATH $ORIGIN/../lib/arcprof
                                         BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(arcprof PRIVATE LINKER:--disable-new-dtags)
