# Nakano et al. (2010), as published at osf.io/x6f8t; see docs/datasets.md.
source: n2010
path: ??? # the folder that holds allclip1.mat and video_stimuli/
min_valid: 0.25 # a recording valid on less of its clip is left out
strict: true # refuse gaze whose units, origin or clock are plainly wrong
