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
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
        DESTINATION share/doc/arcprof OPTIONAL)
