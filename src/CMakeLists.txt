# Each folder lists its own files. The archives that several of them fill are made here.

# What every program and the simulator share.
add_library(gwatt_base STATIC)
target_include_directories(gwatt_base PUBLIC . ../include)
target_compile_definitions(gwatt_base PUBLIC GWATT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gwatt_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_library(gwatt_core STATIC)
target_link_libraries(gwatt_core PUBLIC gwatt_base)

# These go into libgwatt, so they may use the standard library and libc alone.
foreach(folder model text os metrics sources owners monitor energy control sysinfo api)
  add_subdirectory(${folder})
endforeach()

if(NOT GWATT_WITH_COMMAND)
  return()
endif()

add_library(gwatt_presentation STATIC)
target_link_libraries(gwatt_presentation PUBLIC gwatt_sysinfo)

foreach(folder formats analysis views fleet cli)
  add_subdirectory(${folder})
endforeach()

# These wait for other programs, or run once. Optimising them for speed would only double their size.
foreach(target gwatt gwatt_fleet gwatt_sysinfo)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
