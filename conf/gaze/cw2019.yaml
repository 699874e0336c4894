# Costela and Woods (2019), as published at osf.io/g64tk; see docs/datasets.md.
source: cw2019
path: ??? # the folder that holds GazeData/ and Clips_small_size/
sample_rate: 720 # Hz, as in the paper
min_valid: 0.25 # a recording valid on less of its clip is left out
strict: true # refuse gaze whose units, origin or clock are plainly wrong
