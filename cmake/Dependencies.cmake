include(${CMAKE_CURRENT_LIST_DIR}/LibraryDependencies.cmake)

# What only the program needs.
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(tamis_compression REQUIRED IMPORTED_TARGET
  expat libarchive libzstd zlib)

include(CheckLibraryExists)
check_library_exists(xxhash XXH3_64bits_dispatch "" TAMIS_XXHASH_DISPATCH)
