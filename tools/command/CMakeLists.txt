file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(reprocheck ${sources})
target_link_libraries(reprocheck PRIVATE rc_collect rc_report rc_replay)
set_target_properties(reprocheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(installation.c PROPERTIES COMPILE_DEFINITIONS RC_HOME="${RC_HOME}")
install(TARGETS reprocheck RUNTIME DESTINATION ${RC_INSTALL_BIN})

# The command writes its own manual and completions, from the tables behind --help.
set(share ${PROJECT_BINARY_DIR}/share)
set(written ${share}/man/man1/reprocheck.1)
add_custom_command(OUTPUT ${written} COMMAND reprocheck manual ${share}/man/man1 DEPENDS reprocheck VERBATIM)
foreach(completion "bash;bash-completion/completions/reprocheck" "zsh;zsh/site-functions/_reprocheck"
                   "fish;fish/vendor_completions.d/reprocheck.fish")
  list(GET completion 0 shell)
  list(GET completion 1 path)
  get_filename_component(folder ${share}/${path} DIRECTORY)
  add_custom_command(OUTPUT ${share}/${path} COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
                     COMMAND reprocheck completion ${shell} > ${share}/${path} DEPENDS reprocheck VERBATIM)
  list(APPEND written ${share}/${path})
endforeach()
add_custom_target(rc_share ALL DEPENDS ${written})
install(DIRECTORY ${share}/ DESTINATION ${RC_INSTALL_SHARE})
