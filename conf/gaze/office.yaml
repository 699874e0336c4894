# 153 adults watching one 25 s clip (Keles et al. 2022), downloaded on first use; see docs/datasets.md.
source: office
url: null # a mirror of the files
sample_rate: 50 # Hz
min_valid: 0.25 # a recording valid on less of its clip is left out
strict: true # refuse gaze whose units, origin or clock are plainly wrong
