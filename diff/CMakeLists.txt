rc_folder_library(rc_diff rc_store)
file(GLOB verdict CONFIGURE_DEPENDS verdict/*.c)
target_sources(rc_diff PRIVATE ${verdict})
