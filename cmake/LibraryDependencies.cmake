# What the library links. Projects that use an installed Tamis run this too.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(tamis_libraries REQUIRED IMPORTED_TARGET GLOBAL
  hiredis icu-i18n icu-uc libhwy libpsl libxxhash re2)
