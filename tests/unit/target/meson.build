unit_tests += files('frame_chain_test.c')
