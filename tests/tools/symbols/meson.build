executable('symbolize', 'symbolize.c', dependencies: symbols_dep)
executable('sampled_addresses', 'sampled_addresses.c', dependencies: profile_dep)
