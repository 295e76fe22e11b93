# The defaults are stated in the settings classes: `pitwi run --cfg job` prints them.
defaults:
  - _self_
  - domain: null
  - model: null
