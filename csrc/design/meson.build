layer_sources += {
  'design': files(
    'blocks.c',
    'columns.c',
    'design.c',
    'gram.c',
    'vectors.c',
  ),
}
