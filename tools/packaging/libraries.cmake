# The targets rc_xxhash, rc_lmdb, rc_cjson and rc_zstd. Each is built from RC_LIBRARY_SOURCES if its sources are
# there, or else is the system's, or else, with RC_FETCH_SOURCES, is built from the distribution's sources.
set(RC_LIBRARY_SOURCES "$ENV{RC_LIBRARY_SOURCES}" CACHE PATH
    "A folder with any of xxhash/, lmdb/, cjson/ and libzstd/, to link statically")
option(RC_FETCH_SOURCES "Build the libraries that are missing from apt's source packages" ${SKBUILD})

find_package(PkgConfig QUIET)

# The headers are reached through one-line stand-ins, because their own folder may be conda's, whose iconv.h
# would hide the C library's.
set(headers ${PROJECT_BINARY_DIR}/libraries/include)
include_directories(SYSTEM ${headers})
function(rc_library_use_header name path)
  file(CONFIGURE OUTPUT ${headers}/${name} CONTENT "#include \"${path}\"\n")
  if(name STREQUAL "xxhash.h")
    file(STRINGS ${path} old REGEX "^#define XXH_VERSION_MINOR +[0-7]$")
    if(old)
      message(FATAL_ERROR "${path} is older than xxHash 0.8, and its digests differ. Use a newer xxHash")
    endif()
  endif()
endfunction()

function(rc_library_bundle target tree)
  get_filename_component(file ${arg_HEADER} NAME)
  rc_library_use_header(${arg_HEADER} ${tree}/${arg_FOLDER}/${file})
  file(GLOB notices ${tree}/LICENSE ${tree}/${arg_FOLDER}/LICENSE ${tree}/${arg_FOLDER}/COPYRIGHT)
  install(FILES ${notices} DESTINATION ${RC_INSTALL_LICENCES}/${arg_PACKAGE})
  if(NOT arg_SOURCES)
    add_library(${target} INTERFACE)
    return()
  endif()
  list(TRANSFORM arg_SOURCES PREPEND ${tree}/${arg_FOLDER}/)
  file(GLOB sources ${arg_SOURCES})
  add_library(${target} STATIC ${sources})
  target_compile_options(${target} PRIVATE -w ${arg_OPTIONS})
  target_link_libraries(${target} PUBLIC Threads::Threads m)
endfunction()

# HEADER, MODULE and LIBRARY find it on the system, and DEB or RPM would install it. The rest builds it from the
# source package PACKAGE.
function(rc_library target)
  cmake_parse_arguments(arg "" "HEADER;MODULE;LIBRARY;DEB;RPM;PACKAGE;FOLDER" "SOURCES;OPTIONS" ${ARGN})
  if(RC_LIBRARY_SOURCES AND IS_DIRECTORY "${RC_LIBRARY_SOURCES}/${arg_PACKAGE}")
    rc_library_bundle(${target} ${RC_LIBRARY_SOURCES}/${arg_PACKAGE})
    return()
  endif()

  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${target}_hint QUIET ${arg_MODULE})
  endif()
  find_path(${target}_include ${arg_HEADER} HINTS ${${target}_hint_INCLUDEDIR} PATHS $ENV{CONDA_PREFIX}/include)
  if(arg_LIBRARY)
    find_library(${target}_library ${arg_LIBRARY} HINTS ${${target}_hint_LIBDIR} ${${target}_include}/../lib)
  endif()
  if(${target}_include AND (${target}_library OR NOT arg_LIBRARY))
    rc_library_use_header(${arg_HEADER} ${${target}_include}/${arg_HEADER})
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${${target}_library})
    return()
  endif()

  if(RC_FETCH_SOURCES)
    set(fetched ${PROJECT_BINARY_DIR}/libraries/sources)
    message(STATUS "${arg_HEADER} is not installed, so the sources of ${arg_PACKAGE} are fetched")
    execute_process(COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fetch-sources ${fetched} ${arg_PACKAGE}
                    RESULT_VARIABLE failed)
    if(NOT failed)
      rc_library_bundle(${target} ${fetched}/${arg_PACKAGE})
      return()
    endif()
  endif()
  foreach(kind DEB RPM PACKAGE)
    set(missing_${kind} "${missing_${kind}} ${arg_${kind}}" PARENT_SCOPE)
  endforeach()
endfunction()

rc_library(rc_xxhash HEADER xxhash.h MODULE libxxhash DEB libxxhash-dev RPM xxhash-devel
           PACKAGE xxhash FOLDER .)
# With its assertions, as distributions build it.
rc_library(rc_lmdb HEADER lmdb.h MODULE lmdb LIBRARY lmdb DEB liblmdb-dev RPM lmdb-devel
           PACKAGE lmdb FOLDER libraries/liblmdb
           SOURCES mdb.c midl.c OPTIONS -UNDEBUG)
rc_library(rc_cjson HEADER cjson/cJSON.h MODULE libcjson LIBRARY cjson DEB libcjson-dev RPM cjson-devel
           PACKAGE cjson FOLDER . SOURCES cJSON.c OPTIONS -DENABLE_LOCALES)
rc_library(rc_zstd HEADER zstd.h MODULE libzstd LIBRARY zstd DEB libzstd-dev RPM libzstd-devel
           PACKAGE libzstd FOLDER lib
           SOURCES common/*.c compress/*.c decompress/*.c OPTIONS -DZSTD_DISABLE_ASM -DZSTD_TRACE=0)

if(missing_PACKAGE)
  message(FATAL_ERROR "These libraries are missing:${missing_PACKAGE}. The wheel needs none of them. To build here:\n"
                      "  apt-get install${missing_DEB}\n"
                      "  dnf install${missing_RPM}\n"
                      "Without root, unpack each one's sources into a folder of its name above, and set "
                      "RC_LIBRARY_SOURCES to the folder that holds those.")
endif()
