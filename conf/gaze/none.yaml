# No study: train without scoring.
source: null
