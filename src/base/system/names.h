/* What each system calls things, and where it keeps them. Lists have the newest first. */
#ifndef TILEGYM_BASE_SYSTEM_NAMES_H
#define TILEGYM_BASE_SYSTEM_NAMES_H

#ifdef _WIN32

#define TGI_SEPARATORS "/\\"   /* between the parts of a path */
#define TGI_LIST_SEPARATOR ";" /* between paths */
#define TGI_PROGRAM_SUFFIX ".exe"
#define TGI_LOADER_VARIABLE "PATH"
#define TGI_TEMPORARY_VARIABLE "TMP"
#define TGI_TEMPORARY_FOLDER "C:/Windows/Temp"
#define TGI_HOME_VARIABLE "LOCALAPPDATA"
#define TGI_CACHE_BELOW_HOME "/tilegym"

#define TGI_DRIVER_FILE "nvcuda.dll"
#define TGI_CJSON_FILE "libcjson.dll"
#define TGI_NVRTC_FILES "nvrtc64_130_0.dll", "nvrtc64_120_0.dll"
#define TGI_OLD_NVRTC_FILE "nvrtc64_112_0.dll"
#define TGI_NVRTC_BUILTINS_FORMAT "nvrtc-builtins64_%d%d.dll"
#define TGI_CUDA_LIBRARY(name, major) name "64_" #major ".dll"
#define TGI_HIP_LIBRARY(name, major) name "_" #major ".dll"

#define TGI_TOOLKIT_FOLDERS "/bin/x64", "/bin/x86_64", "/bin", ""
#define TGI_CUDA_13_WHEEL_FOLDER "/bin/x86_64"
#define TGI_WHEEL_FOLDER "/bin"
#define TGI_USUAL_TOOLKIT NULL /* its installer sets CUDA_PATH */

#else

#define TGI_SEPARATORS "/"
#define TGI_LIST_SEPARATOR ":"
#define TGI_PROGRAM_SUFFIX ""
#define TGI_LOADER_VARIABLE "LD_LIBRARY_PATH"
#define TGI_TEMPORARY_VARIABLE "TMPDIR"
#define TGI_TEMPORARY_FOLDER "/tmp"
#define TGI_HOME_VARIABLE "HOME"
#define TGI_CACHE_BELOW_HOME "/.cache/tilegym"

#define TGI_DRIVER_FILE "libcuda.so.1"
#define TGI_CJSON_FILE "libcjson.so.1"
#define TGI_NVRTC_FILES "libnvrtc.so.13", "libnvrtc.so.12"
#define TGI_OLD_NVRTC_FILE "libnvrtc.so.11.2"
#define TGI_NVRTC_BUILTINS_FORMAT "libnvrtc-builtins.so.%d.%d"
#define TGI_CUDA_LIBRARY(name, major) "lib" name ".so." #major
#define TGI_HIP_LIBRARY(name, major) "lib" name ".so." #major

#define TGI_TOOLKIT_FOLDERS "/lib64", "/lib", ""
#define TGI_CUDA_13_WHEEL_FOLDER "/lib"
#define TGI_WHEEL_FOLDER "/lib"
#define TGI_USUAL_TOOLKIT "/usr/local/cuda"

#endif

#endif
