if cc.get_id() == 'msvc'
  error('The kernels use GNU vector extensions. Build with GCC or Clang.')
endif

core_options = ['warning_level=3', 'werror=' + get_option('strict').to_string()]
core_args = cc.get_supported_arguments('-Wshadow', '-fno-math-errno')

variants = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  variants += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mfma'],
  }
  core_args += '-DSEL_X86_VARIANTS'
endif

kernels = []
foreach name, flags : variants
  kernels += static_library(
    'kernels_' + name,
    'kernels.c',
    c_args: core_args + flags + [
      '-ffp-contract=fast',
      '-DSEL_VARIANT=sel_kernels_' + name,
      '-DSEL_VARIANT_NAME="@0@"'.format(name),
    ],
    gnu_symbol_visibility: 'hidden',
    override_options: core_options,
  )
endforeach

core = static_library(
  'core',
  'axis.c',
  'context.c',
  'curve.c',
  'cv.c',
  'design.c',
  'dispatch.c',
  'engine.c',
  'factor.c',
  'fit.c',
  'gram.c',
  'homotopy.c',
  'inference.c',
  'intervals.c',
  'lar.c',
  'lasso.c',
  'law.c',
  'moving_ridge.c',
  'pivot.c',
  'poly.c',
  'randomized.c',
  'residual.c',
  'screen.c',
  'selector.c',
  'solve.c',
  'special.c',
  'stepwise.c',
  'subspace.c',
  'table.c',
  'vectors.c',
  'walk.c',
  c_args: core_args,
  link_whole: kernels,
  gnu_symbol_visibility: 'hidden',
  override_options: core_options,
)

core_dep = declare_dependency(
  link_with: core,
  include_directories: include_directories('.'),
  dependencies: cc.find_library('m'),
)
