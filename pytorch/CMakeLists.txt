# The front end is shipped as source: its binding is built on first use, against the user's own PyTorch.
file(GLOB package CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sitecustomize.py reprocheck_torch/*.py)
file(GLOB binding CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} binding/*
     ../diff/frameworks/pytorch_operators.h)

foreach(source IN LISTS package binding)
  get_filename_component(name ${source} NAME)
  set(target binding/${name})
  if(source IN_LIST package)
    set(target python/${source})
  endif()
  add_custom_command(OUTPUT ${RC_PRIVATE_BUILD}/${target} DEPENDS ${source}
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source}
                             ${RC_PRIVATE_BUILD}/${target})
  list(APPEND copies ${RC_PRIVATE_BUILD}/${target})
  get_filename_component(folder ${RC_PRIVATE}/${target} DIRECTORY)
  install(FILES ${source} DESTINATION ${RC_INSTALL_HOME}/${folder})
endforeach()
# Every source in the binding's folder is compiled, so one that was renamed must not stay behind.
file(GLOB stale ${RC_PRIVATE_BUILD}/binding/*)
list(REMOVE_ITEM stale ${copies})
if(stale)
  file(REMOVE ${stale})
endif()
add_custom_target(rc_pytorch ALL DEPENDS ${copies})

if(SKBUILD)
  install(FILES reprocheck.pth DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()
