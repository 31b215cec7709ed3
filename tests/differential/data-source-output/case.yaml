# The module stays the same, and only what it reads changes.
engines: [terraform, opentofu]
also_without_plan: true
before:
  install: printf one > cloud/setting
  first_check: printf two > cloud/setting
  update: printf three > cloud/setting
