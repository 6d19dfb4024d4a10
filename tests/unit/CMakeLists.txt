pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${helpers})
  target_link_libraries(${name} PRIVATE rc_collect rc_report rc_replay PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

target_sources(test_drafts PRIVATE ../../record/guest/draft.c ../../record/guest/openings.c
               ../../record/guest/outline.c)
