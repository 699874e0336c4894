# Your own study; see docs/studies.md.
source: custom
path: ??? # its study.yaml
min_valid: 0.25 # a recording valid on less of its clip is left out
