unit_tests += files('code_cache_test.c', 'frame_chain_test.c')
