cmake_minimum_required(VERSION 3.18)
project(reprocheck VERSION 0.1.0 LANGUAGES C)

option(RC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RC_WERROR "Treat warnings as errors" OFF)
option(RC_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE RC_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes)
if(RC_WERROR)
  add_compile_options(-Werror)
endif()
if(RC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR})

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8)
pkg_check_modules(LMDB REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# The build tree has the layout of an installation: the command finds its other files in ../lib/reprocheck.
set(RC_PRIVATE lib/reprocheck)
set(RC_PRIVATE_BUILD ${PROJECT_BINARY_DIR}/${RC_PRIVATE})

# A folder's library is all the C files in it.
function(rc_folder_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

foreach(folder trace base store record/guest record/collect)
  add_subdirectory(${folder})
endforeach()
