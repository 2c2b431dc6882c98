# CMake also looks for libraries beside each folder on the PATH. With a conda
# environment there, it would mix that one's headers with the system's libraries.
find_package(PkgConfig REQUIRED)
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)

include(${CMAKE_CURRENT_LIST_DIR}/LibraryDependencies.cmake)

# What only the program needs.
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(tamis_compression REQUIRED IMPORTED_TARGET
  expat libarchive libzstd zlib)

unset(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH)

include(CheckLibraryExists)
check_library_exists(xxhash XXH3_64bits_dispatch "" TAMIS_XXHASH_DISPATCH)
