executable('symbolize', 'symbolize.c', dependencies: symbols_dep)
