add_subdirectory(support)
add_subdirectory(ir)
add_subdirectory(trace)
add_subdirectory(device)
