# Builds for the guest, against the libraries that scripts/test-vm has unpacked.
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/vm/guest/root)

set(PERCH_FOR_GUEST ON)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_SYSROOT ${root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} ${root}/usr/lib/aarch64-linux-gnu/pkgconfig)

# Most of the suite's time is compiling.
set(CMAKE_BUILD_TYPE Guest CACHE STRING "Build type")
set(CMAKE_C_FLAGS_GUEST -Og CACHE STRING "Flags for the guest")

set(CMAKE_CROSSCOMPILING_EMULATOR python3 -B ${CMAKE_CURRENT_LIST_DIR}/guest.py)
