layer_sources += {
  'procedures': files(
    'backward.c',
    'criteria.c',
    'floors.c',
    'homotopy.c',
    'lar.c',
    'lasso.c',
    'lasso_weights.c',
    'membership.c',
    'methods.c',
    'moving_ridge.c',
    'significance.c',
    'sqrt_lasso.c',
    'stepwise.c',
    'table.c',
    'walk.c',
  ),
}
