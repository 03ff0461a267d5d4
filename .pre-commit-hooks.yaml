- id: skillvouch
  name: skillvouch
  description: Fail when a skill is blocked, unlocked or differs from skillvouch.lock.
  entry: skillvouch verify --strict
  language: python
  # pre-commit passes no deleted files, and a deleted file is drift too.
  always_run: true
  pass_filenames: false

- id: skillvouch-scan
  name: skillvouch scan
  description: Fail when a skill has a block finding. Needs no lock.
  entry: skillvouch scan
  language: python
  always_run: true
  pass_filenames: false
