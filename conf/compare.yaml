defaults:
  - _self_
  - launcher: none
  - optional launcher/compare: ${launcher}
  - experiments: null

models: [] # as for score; [] shows the models that are already measured
studies: [hevc, osie] # data sets, or study files of your own
urls: null # mirrors of the data sets, as in {hevc: https://…, osie: a/folder}
table: shipped # the measured models to compare with: shipped, none, or a folder that save_to wrote
save_to: null # a folder in which to store all the models as a new table
untrained: false # also score a network of each shape with random weights
map_metrics: false # also give NSS, AUC, shuffled AUC, CC, SIM and KL
precision: float32 # as for score; the shipped table is used only at float32
device: auto # cuda where there is one, else cpu
cache: true # reuse what earlier jobs computed
out: null # default: outputs/compare-<date>-<time>-<tag>; with a launcher, the same folder for the same settings
report: true # also write report.html there
