# For the pre-commit framework. Both call the installed program: a second copy would compete for the daemon.
- id: agent-review
  name: Agent Review
  description: Check the staged change
  entry: agent-review hook pre-commit
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: agent-review-push
  name: Agent Review
  description: Check the commits that are pushed
  entry: agent-review hook pre-push
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-push]
