# Builds for HOST_CPU, against the libraries that scripts/test-hosts has unpacked in HOST_ROOT.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES HOST_CPU HOST_ROOT)
string(REPLACE i686 i386 family ${HOST_CPU})

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${HOST_CPU})
set(CMAKE_C_COMPILER ${HOST_CPU}-linux-gnu-gcc)
set(CMAKE_SYSROOT ${HOST_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} ${HOST_ROOT}/usr/lib/${family}-linux-gnu/pkgconfig)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${family} -L ${HOST_ROOT})

# The compiler has an older C library of its own, whose headers must not mix with these.
set(headers ${HOST_ROOT}/usr/include)
set(CMAKE_C_FLAGS_INIT "-isystem ${headers}/${family}-linux-gnu -isystem ${headers}")

# Most of the time is compiling, so there is no optimization and no debug information.
set(CMAKE_BUILD_TYPE None CACHE STRING "Build type")
