layer_sources += {
  'algebra': files(
    'ahead.c',
    'curve.c',
    'factor.c',
    'fit.c',
    'gain.c',
    'residual.c',
    'rows.c',
    'screen.c',
    'subspace.c',
    'watch.c',
  ),
}
