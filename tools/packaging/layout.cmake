# Where an installation's files go. Its home is the folder that holds lib/ and include/, and RC_HOME leads there
# from the folder above the command's.
if(SKBUILD)
  # The command is the native program, so that no Python starts before the user's and changes its signals or its
  # locale. Every installer puts a wheel's data one folder above its scripts, while site-packages could be anywhere.
  # The home is under libexec/ because `pip install --target` drops lib/.
  set(RC_HOME libexec/reprocheck/)
  set(RC_INSTALL_BIN ${SKBUILD_SCRIPTS_DIR})
  set(RC_INSTALL_HOME ${SKBUILD_DATA_DIR}/${RC_HOME})
  set(RC_INSTALL_SHARE ${SKBUILD_DATA_DIR}/share)
  set(RC_INSTALL_LICENCES ${SKBUILD_METADATA_DIR}/licenses)
else()
  set(RC_HOME "")
  set(RC_INSTALL_BIN bin)
  set(RC_INSTALL_HOME .)
  set(RC_INSTALL_SHARE share)
  set(RC_INSTALL_LICENCES share/doc/reprocheck)
  install(FILES LICENSE DESTINATION ${RC_INSTALL_LICENCES})
endif()

set(RC_TOOLCHAIN_LICENCES "" CACHE PATH "A folder with the licences of what the compiler links in")
if(RC_TOOLCHAIN_LICENCES)
  install(DIRECTORY ${RC_TOOLCHAIN_LICENCES}/ DESTINATION ${RC_INSTALL_LICENCES})
endif()

# Libraries from conda or a cluster's module are found again without LD_LIBRARY_PATH.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
