add_executable(tamis_load load.cc)
target_link_libraries(tamis_load PRIVATE tamis_front Boost::program_options)

find_package(benchmark REQUIRED)
add_executable(tamis_stages stages.cc)
target_link_libraries(tamis_stages PRIVATE tamis_front benchmark::benchmark)
