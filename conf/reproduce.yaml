# The defaults are stated in the settings classes: `pitwi reproduce --cfg job` prints them.
defaults:
  - _self_
  - model: null
