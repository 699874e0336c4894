# Your own study; see docs/studies.md.
source: custom
path: ??? # its study.yaml
sample_rate: null # Hz; null is the study's own
min_valid: 0.25 # a recording valid on less of its clip is left out
strict: true # refuse gaze whose units, origin or clock are plainly wrong
