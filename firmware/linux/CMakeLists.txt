# scripts/linux builds the guest's programs. This target only shows their sources to clang-tidy and
# to editors.
find_path(VNPU_DRM_HEADERS drm.h PATH_SUFFIXES libdrm)
if(VNPU_DRM_HEADERS)
  add_library(vnpu_linux_user_space OBJECT EXCLUDE_FROM_ALL lib/libvnpu.c lib/vnpu-run.c
                                                            tests/driver-test.c)
  vnpu_configure_target(vnpu_linux_user_space)
  target_include_directories(vnpu_linux_user_space SYSTEM PRIVATE ${VNPU_DRM_HEADERS})
  set_target_properties(vnpu_linux_user_space PROPERTIES C_EXTENSIONS ON UNITY_BUILD OFF)
endif()
