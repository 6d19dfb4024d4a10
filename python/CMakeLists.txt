# A wheel puts the package into site-packages. Otherwise its folder has to go on PYTHONPATH.
file(GLOB package CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} reprocheck/*.py reprocheck/py.typed)

foreach(source IN LISTS package)
  add_custom_command(OUTPUT ${RC_PRIVATE_BUILD}/api/${source} DEPENDS ${source}
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source}
                             ${RC_PRIVATE_BUILD}/api/${source})
  list(APPEND copies ${RC_PRIVATE_BUILD}/api/${source})
endforeach()
add_custom_target(rc_python ALL DEPENDS ${copies})

if(SKBUILD)
  install(FILES ${package} DESTINATION ${SKBUILD_PLATLIB_DIR}/reprocheck)
else()
  install(FILES ${package} DESTINATION ${RC_PRIVATE}/api/reprocheck)
endif()
